import gzip

import pytest

from experiments.api.snippet import build

pytestmark = pytest.mark.once


def test_the_snippet_is_under_six_kilobytes_as_served(client):
    response = client.get("/abovefold.js", headers={"Accept-Encoding": "br, gzip"})
    assert response["Content-Encoding"] == "gzip"
    assert len(response.content) < 6000
    assert gzip.decompress(response.content) == client.get("/abovefold.js").content


@pytest.mark.parametrize(
    "path", ["/abovefold.js", "/abovefold-debug.js", "/abovefold.js?part=writer"]
)
def test_any_cache_may_keep_it_and_it_sets_no_cookie(client, path):
    response = client.get(path)
    assert response["Content-Type"].startswith("text/javascript")
    assert response["Cache-Control"].startswith("public")
    assert response["Vary"] == "Accept-Encoding"
    assert not response.cookies
    assert client.get(path, headers={"If-None-Match": response["ETag"]}).status_code == 304


def test_what_is_served_was_built_from_this_source():
    built = (build.FOLDER / "built" / "source.sha256").read_text().strip()
    assert built == build.fingerprint(), "Run `make snippet`."


def test_only_known_parts_are_served(client):
    assert client.get("/abovefold.js?part=../build").status_code == 404
