import gzip

import pytest

from experiments.api.snippet.minify import minify

pytestmark = pytest.mark.once


def test_the_snippet_is_at_most_four_kilobytes_as_served(client):
    response = client.get("/abovefold.js", headers={"Accept-Encoding": "br, gzip"})
    assert response["Content-Encoding"] == "gzip"
    assert len(response.content) <= 4000
    assert gzip.decompress(response.content) == client.get("/abovefold.js").content


@pytest.mark.parametrize("path", ["/abovefold.js", "/abovefold-debug.js"])
def test_any_cache_may_keep_it_and_it_sets_no_cookie(client, path):
    response = client.get(path)
    assert response["Content-Type"].startswith("text/javascript")
    assert response["Cache-Control"].startswith("public")
    assert response["Vary"] == "Accept-Encoding"
    assert not response.cookies
    assert client.get(path, headers={"If-None-Match": response["ETag"]}).status_code == 304


def test_private_names_are_shortened_without_taking_another_name():
    source = "let a = 1, _long = a; // why\nuse(_long, _long, { _other: back_forward });"
    assert minify(source) == "let a=1,b=a;use(b,b,{c:back_forward});"
