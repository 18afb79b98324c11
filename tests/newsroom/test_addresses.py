"""One address in several spellings."""

from urllib.parse import quote

import pytest

from newsroom.addresses import address_key
from newsroom.search import matching
from newsroom.validators import origin_of

SITE = "https://news.example"


@pytest.mark.once
@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (f"{SITE}/%e6%a9%8b/", f"{SITE}/%E6%A9%8B/", True),
        (f"{SITE}/橋 x", f"{SITE}/%E6%A9%8B%20x", True),
        (f"{SITE}/cafe\u0301", f"{SITE}/caf%C3%A9", True),
        (f"{SITE}/%7Eann's(1)", f"{SITE}/~ann%27s%281%29", True),
        (f"{SITE}/a%2fb%e9", f"{SITE}/a%2Fb%E9", True),
        ("https://Straße.example/a", "https://xn--strae-oqa.example/a", True),
        ("HTTP://NEWS.example.:80/x/../a/", f"{SITE}:443/a", True),
        (f"{SITE}?p=1&q=a+b", f"{SITE}/?q=a%20b&utm_source=x&p=1", True),
        (f"{SITE}/a%2Fb", f"{SITE}/a/b", False),
        (f"{SITE}/a%252Fb", f"{SITE}/a%2Fb", False),
        (f"{SITE}/%e9", f"{SITE}/%e8", False),
        (f"{SITE}/A", f"{SITE}/a", False),
        (f"{SITE}/?p=1", f"{SITE}/?p=2", False),
        (f"{SITE}/?a=1%26b", f"{SITE}/?a=1&b", False),
        (f"{SITE}/live#1", f"{SITE}/live#2", False),
        (f"{SITE}:8443/a", f"{SITE}/a", False),
    ],
)
def test_spellings(one, other, same):
    assert (address_key(one) == address_key(other) != "") == same


@pytest.mark.once
def test_an_origin_is_spelled_as_a_browser_sends_it():
    assert origin_of("https://Straße.example:443/a") == "https://xn--strae-oqa.example"


def test_visits_and_search_find_another_spelling(node):
    node.put_article("bridge", url=f"{SITE}/橋/")
    node.put_article("twin", url=f"{SITE}/%e6%a9%8b")
    node.put_article("entry", url=f"{SITE}/橋/#update-2")
    node.sync()
    for url, found in [
        (f"{SITE}/%E6%A9%8B/#comments", "bridge"),
        (f"{SITE}/%e6%a9%8b", "twin"),
        (f"{SITE}/%E6%A9%8B/#update-2", "entry"),
    ]:
        assert node.visit(url=url).json["article"] == found
    assert node.visit(url="no address").status == 404
    found = matching(node.site.articles.all(), f"{SITE}/%E6%A9%8B/?ref=home")
    assert {article.cms_id for article in found} == {"bridge", "twin"}


def test_a_takedown_by_address_holds_in_any_spelling(node):
    node.put_article("before", url=f"{SITE}/é")
    for path in ("%C3%A9", "%c3%a8/"):
        node.cms("DELETE", f"articles/{quote(f'{SITE}/{path}', safe='')}")
    assert node.put_article("after", url=f"{SITE}/è")["withdrawn"]
    assert node.cms("GET", "articles/before").json["withdrawn"]


def test_a_card_whose_id_is_another_spelling_is_held_back_too(node):
    node.put_article(f"{SITE}/é", url=f"{SITE}/é", status="unpublished")
    node.sync()
    card = f"{SITE}/%c3%a9/"
    assert node.pick(candidates=f"{card},other")["withdrawn"] == [card]
