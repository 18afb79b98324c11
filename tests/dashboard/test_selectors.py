"""Placing a slot by selectors, and the check against the publisher's page."""

from contextlib import closing

import pytest
from django.core.cache import cache

from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site
from newsroom.models import Role, SlotSelectors
from tests.harness.person import Person, words
from tests.harness.publisher_site import Publisher

PAGE = """<meta charset="utf-8"><script src="/abovefold.js" data-key="old"></script><div id="news">
    <article><a href="/sport">Sport</a><h2><a href="/one?from=home">Één &lt;b&gt;</a></h2>
      <article><a href="/related">Related</a></article></article>
    <article><a href="/two"><h2>Two</h2></a></article><article>An advertisement</article></div>"""
TYPED = {"pages": "/", "list": "#news", "card": "article", "headline": "h2"}


@pytest.fixture
def front(node, settings):
    settings.ALLOW_PRIVATE_URLS = True
    cache.clear()
    with closing(Publisher()) as publisher:
        publisher.files["/"] = PAGE
        configure_site(OPERATOR, node.site, origins=[publisher.url])
        node.put_article("a1", url=f"{publisher.url}/one")
        yield publisher


@pytest.fixture
def admin(site, member):
    return Person(site, member(site, Role.ADMIN))


@pytest.fixture
def check(admin, site, front):
    def ask(**typed):
        fields = {**TYPED, "address": front.url, "check": "", **typed}
        return words(admin.post("selectors", site.slots.get().pk, status=200, **fields))

    return ask


def test_the_check_lists_the_cards_and_saves_nothing(check, front):
    text = check()
    for part in ("Found 2 cards", "1. Één <b> Article a1", "2. Two Not in the catalogue"):
        assert part in text
    assert "1 card without a link" in text
    assert "does not have this site's key in its address" in text
    check(card="h2")
    assert front.visited == ["/"]
    assert not SlotSelectors.objects.exists()


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"list": "#none"}, "Nothing on the page matches the list"),
        ({"card": "li"}, "The list has no such card"),
        ({"card": "li >"}, "This is not a CSS selector"),
        ({"pages": "/sport/*"}, "None of the pages above matches /"),
        ({"address": "https://elsewhere.example/"}, "not at one of your site’s addresses"),
    ],
)
def test_the_check_names_what_is_wrong(check, typed, said):
    assert said in check(**typed)


def test_saved_selectors_reach_the_script_with_the_key_until_they_are_removed(node, admin):
    def script(query):
        node.sync()
        return admin.client.get(f"/abovefold.js?{query}").text

    pk = node.site.slots.get().pk
    admin.post(
        "selectors", pk, **{**TYPED, "pages": "https://example.com/zażółć/*?x", "keep": ".lead"}
    )
    rule = '"^(?:/za%C5%BC%C3%B3%C5%82%C4%87/.*)/?$","top","#news"'
    assert rule in script(f"key={node.public_key}")
    assert '"lead"]' in script(f"key={node.public_key}")
    assert "#news" not in script("key=other")
    admin.post("selectors_remove", pk)
    assert "#news" not in script(f"key={node.public_key}")
