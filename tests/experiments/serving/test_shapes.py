"""Pages whose cards cannot all trade places."""

import time
from collections import Counter

import time_machine
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from experiments.analytics.installation import check_installation
from experiments.core.served import Served
from experiments.serving import snapshot

IDS = [f"a{number}" for number in range(6)]
ALL = ",".join(IDS)


def logged(node, pick):
    signer = snapshot.current.sites[node.site.pk].signer
    return Served.parse(signer.verify(pick["token"], time.time()).body).shown


def test_logged_propensities_are_the_true_ones(node):
    node.put_articles(6)
    node.put_slot(size=3, policy="random", holdout=0)
    node.sync()
    draws = [logged(node, node.pick(candidates=ALL, shapes="abcbbc")) for _ in range(900)]
    for position, cards in enumerate([["a0"], ["a1", "a3", "a4"], ["a2", "a5"]]):
        counts = Counter(shown[position].article for shown in draws)
        assert sorted(counts) == cards
        assert all(abs(count / 900 - 1 / len(cards)) < 0.08 for count in counts.values())
        assert {round(shown[position].propensity * len(cards), 3) for shown in draws} == {1}


def test_every_layout_keeps_each_positions_shape(node):
    node.put_articles(6)
    node.put_slot("other", size=2, policy="random", holdout=0)
    node.put_slot(size=4, policy="random", holdout=0.3)
    node.put_article("a4", sponsored=True)
    node.put_article("a3", topic="one")
    node.put_article("a5", topic="one")
    node.cms("DELETE", "articles/a1")
    node.cms("POST", "slots/top/pins", {"article": "a2", "position": 2})
    node.cms("POST", "rules", {"kind": "never_lead", "article": "a0"})
    node.sync()

    @settings(
        derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.permutations(IDS), st.text("aab-", min_size=6, max_size=6))
    def check(ids, shapes):
        query = {"candidates": ",".join(ids), "shapes.top": shapes}
        pick = node.picks("other", "top", **query).json["slots"]["top"]
        layout, shape_of = pick["layout"], dict(zip(ids, shapes, strict=True))
        for place, card in enumerate(layout):
            if shapes[place] == "-":
                assert card == ids[place]
            elif card:
                assert shape_of[card] == shapes[place]
        standing = [card for card in layout if card not in (None, "a1")]
        assert sorted(standing) == sorted(set(IDS) - {"a1"})
        picks = [article["id"] for article in pick["articles"]]
        assert standing[: len(picks)] == picks

    check()


def test_another_slot_does_not_promote_a_held_story(node):
    node.put_articles(6)
    node.put_slot("side", policy="editorial")
    node.put_slot(policy="editorial")
    node.sync()
    query = {
        "candidates.side": "a0,a1",
        "shapes.side": "aa",
        "candidates.top": ALL,
        "shapes.top": "abbbbb",
    }
    assert node.picks("side", "top", **query).json["slots"]["side"]["layout"] == ["a1", "a0"]


def test_installation_and_a_pin_say_what_is_held(node):
    node.put_articles(6)
    node.put_slot(size=3)
    node.sync()
    node.report(node.pick(candidates=ALL, shapes="abbbcc"))
    with time_machine.travel(time.time() + 2):  # a page on which the script came late
        node.pick(candidates=ALL, shapes="--abbb")
    node.sync()
    (check,) = [c for c in check_installation(node.site, time.time()) if c.name == "positions"]
    assert (
        check.finding
        == "In top, position 1 is held; positions 2, 3 can take only 3 of its 6 cards."
    )
    assert "data-abovefold-keep" in check.advice
    pin = node.cms("POST", "slots/top/pins", {"article": "a2"}).json
    assert "another shape than the one at position 1. It is pinned at position 2" in pin["why_not"]


def test_shapes_must_match_the_candidates(node):
    for shapes in ("a", "a1", "abc"):
        reply = node.picks(candidates="a0,a1", shapes=shapes)
        assert (reply.status, list(reply.json)) == (400, ["shapes"])


def test_links_are_matched_to_articles_even_withdrawn_ones(node):
    for id, path in {"a0": "/news/é", "a1": "/?p=7", "a2": "/gone"}.items():
        node.put_article(id, url=f"https://example.com{path}")
    node.cms("DELETE", "articles/a2")
    node.sync()
    paths = ["/news/%C3%A9/?from=home", "/?p=7&from=home", "/gone", "/new?from=home", "/?p=8"]
    links = [f"https://example.com{path}" for path in paths]
    pick = node.pick(links=",".join(links), shapes="aaaaa")
    assert pick["ids"] == dict(zip(links, ["a0", "a1", "a2", "/new", "/?p=8"], strict=True))
    assert pick["withdrawn"] == ["a2"]


def test_a_variant_of_a_story_that_readers_may_not_see_is_not_given_away(node):
    node.put_articles(3)
    for id in ("a0", "a1", "a2"):
        node.cms("POST", "headline-tests", {"article": id, "variants": [{"title": "Secret"}]})
    node.put_article("a1", status="unpublished")
    node.put_article("a2", published_at="2099-01-01T00:00:00Z")
    node.sync()
    reply = node.picks(candidates="a1", cards="a0,a2").json
    assert [article["id"] for article in reply["tests"]["articles"]] == ["a0"]
