"""What a pick may say of its page view."""

import time
from collections import Counter

import pytest

from experiments.api.public import picks_query
from experiments.core.served import Served
from experiments.serving.previews import PreviewAudience, Previewer, live_site
from experiments.texts.embedding import update_now
from experiments.whatif.slot_log import SlotLog
from tests.harness.api import ORIGIN, ever_shown, later
from tests.harness.tastes import live, publish, read, set_weights, visits

pytestmark = pytest.mark.once


def served(node, pick):
    return Served.parse(live(node).signer.verify(pick["token"], time.time()).body)


def leads(node, times=60, **options):
    return Counter(node.shown(**options)[0].rstrip("0123456789") for _ in range(times))


@pytest.mark.parametrize("slot", [{"holdout": 0}, {"holdout": 1}, {"allow_repeats": True}])
def test_the_page_its_topic_and_excluded_ids_are_never_picked(node, slot):
    node.put_articles(6)
    node.put_article("old", topic="storm", published_at=later(days=-2))
    node.put_article("a0", topic="storm")
    node.put_slot(size=3, pool_size=3, **slot)
    node.cms("POST", "slots/top/pins", {"article": "a1"})
    node.sync()
    for page in ({"page": "old"}, {"page_url": f"{ORIGIN}/old/?utm_source=x&from=home#top"}):
        assert ever_shown(node, times=20, exclude="a1,nothing", **page) == {"a2", "a3", "a4"}
    assert node.shown(**{"exclude.top": "a0"})[0] == "a1"


def test_own_cards_stay_on_the_page_unpicked(node):
    node.put_articles(3)
    node.put_slot(size=3, holdout=0)
    node.sync()
    pick = node.pick(candidates="a0,a1,a2,x", page="a0", exclude="x")
    assert {a["id"] for a in pick["articles"]} == {"a1", "a2"} and pick["withdrawn"] == []
    held = node.pick(candidates="a0,a1,a2", shapes="abb", page="a0")
    assert held["layout"] == ["a0", *(a["id"] for a in held["articles"])]


def test_a_hidden_article_looks_like_none(node):
    node.put_articles(2, section="news")
    node.put_article("open", topic="deal", section="city")
    node.put_article("secret", topic="deal", section="spies", published_at=later(hours=1))
    node.put_slot(size=3, holdout=1)
    node.sync()
    for name in ("secret", "invented"):
        assert node.shown(page=name) == node.shown(exclude=name) == ["open", "a0", "a1"]
        assert node.shown(page_url=f"{ORIGIN}/{name}", section="news") == ["a0", "a1"]
        event = {"type": "visit", "url": f"{ORIGIN}/{name}"}
        assert node.events(event).json == {"accepted": 1, "rejected": {"bad_token": 0}}
    assert node.shown(section="spies") == node.shown(section="invented") == ["open", "a0", "a1"]


@pytest.mark.parametrize("holdout", [0, 1])
def test_one_slot_serves_every_section(node, holdout):
    node.put_articles(2, "sport", section="Sport", published_at=later(days=-1))
    news = node.put_articles(3, "news", section="News")
    node.put_slot(size=2, pool_size=2, holdout=holdout)
    node.sync()
    assert set(node.shown(section="SPORT")) == {"sport0", "sport1"}
    assert set(node.shown(section="sport", **{"section.top": ""})) == set(news[:2])
    assert set(node.shown(section="sport", page="sport0")) == set(news[:2])


def test_pages_push_nothing_out_of_the_caches(node):
    node.put_articles(3)
    node.sync()
    site = live(node)
    own = site.pool(site.config.slots["top"], None, time.time())
    node.pick()
    before = picks_query._parse_cached.cache_info().misses
    for n in range(20):
        node.pick(page=f"p{n}", exclude=f"x{n}", region=f"r{n}", source=f"s{n}")
    assert picks_query._parse_cached.cache_info().misses == before
    for n in range(600):
        site.pool(own.slot, (f"c{n}",), time.time())
    assert site.pool(own.slot, None, time.time()) is own


@pytest.mark.parametrize("field", ["page", "exclude", "source", "region", "section"])
def test_bad_context_is_refused_by_name(node, field):
    for value in ("x" * 501, "a\0b"):
        reply = node.picks(**{field: value})
        assert reply.status == 400 and list(reply.json) == [field]


def test_what_is_read_next_is_drawn_from_beyond_the_pool(node):
    node.put_articles(2)
    barred = {"gone": {}, "advert": {"sponsored": True}, "stale": {"published_at": later(days=-9)}}
    for name, fields in {"page": {}, "sequel": {}, **barred}.items():
        node.put_article(name, **{"published_at": later(days=-2), **fields})
    node.put_slot(size=2, pool_size=2, max_age_hours=100, holdout=0.3)
    node.sync()
    for name in ("sequel", *barred):
        visits(node, 5, name, previous_url=f"{ORIGIN}/page")
    node.cms("DELETE", "articles/gone")
    node.sync()
    set_weights(node, follows=1)
    picks = [node.pick(page="page") for _ in range(60)]
    shown = {(p["bucket"], a["id"]) for p in picks for a in p["articles"]}
    assert shown - {("auto", "a0"), ("auto", "a1")} == {
        ("auto", "sequel"), ("control", "a0"), ("control", "a1")
    }  # fmt: skip
    assert ever_shown(node, times=20) == {"a0", "a1"}
    assert "sequel" in {
        a["id"] for k in ("articles", "rest") for a in node.pick(page="page", cache=9)[k]
    }

    pick = next(p for p in picks if p["articles"][0]["id"] == "sequel")
    node.report(pick, position=1)
    node.report(pick, position=2)
    node.sync()
    first, second = next(SlotLog(node.slot, 0, time.time()).batches()).to_pylist()
    assert first["excluded"] and (second["rank"], second["marginal_propensity"]) == (2, None)


def test_a_surge_brings_a_story_back(node):
    node.put_articles(2)
    node.put_article("old", published_at=later(days=-30))
    node.put_slot(pool_size=2, holdout=0)
    node.sync()
    visits(node, 100, "old", source="search")
    node.sync()
    set_weights(node, surging=10)
    assert [(a["id"], a["because"]) for a in node.pick()["articles"]] == [("old", "surging")]


def test_the_region_comes_from_the_call_or_the_cdn(node, settings):
    settings.REGION_HEADER = "HTTP_CF_IPCOUNTRY"
    for name in ("north", "south"):
        node.put_article(name)
    node.put_slot(holdout=0)
    node.sync()
    visits(node, 100, "north", {"CF-IPCountry": "NO"})
    visits(node, 100, "south", {"CF-IPCountry": "NO"}, region="ES")
    node.sync()
    set_weights(node, region=10)
    assert leads(node, 10, headers={"CF-IPCountry": "NO"}) == {"north": 10}
    assert leads(node, 10, headers={"CF-IPCountry": "NO"}, region="es") == {"south": 10}


@pytest.fixture
def fans(node):
    node.put_slot(size=2, pool_size=4, holdout=0)
    publish(node)
    for subject in ("cooking", "space"):
        read(node, subject, *(f"{subject}{n}" for n in range(3, 9)))
    node.sync()
    set_weights(node, taste=10)
    return node


def test_each_reader_gets_their_own_list_in_a_token_of_one_length(fans):
    for subject in ("cooking", "space"):
        assert leads(fans, 10, reader=subject) == {subject: 10}
    assert fans.pick(reader="space")["articles"][0]["because"] == "for_you"
    lengths = {}
    for who in [{}, {"reader": "space"}, {"reader": "cooking", "region": "north"}] * 5:
        pick = fans.pick(candidates="space0,cooking0", **who)
        lengths[len(pick["token"])] = who
    assert len(lengths) == 1


def test_logged_propensities_are_the_frequencies(fans):
    set_weights(fans, taste=1)
    sampler = live(fans).sampler
    live(fans).sampler = lambda *key: sampler(*key[:3], 0)  # one plan, however long this takes
    firsts = Counter(served(fans, fans.pick(reader="space")).shown[0][:2] for _ in range(500))
    assert len(firsts) > 1
    for (_, propensity), count in firsts.items():
        assert count / 500 == pytest.approx(propensity, abs=0.06)


@pytest.mark.parametrize("setting", [{"personal": False}, {"same_first": 1}])
def test_editors_can_keep_the_top_the_same_for_all(fans, setting):
    fans.put_slot(remember_readers=True, **setting)
    fans.sync()
    set_weights(fans, taste=10)
    picks = [fans.pick(reader=who) for who in ("cooking", "space") * 30]
    tops = {served(fans, pick).shown[0][:2] for pick in picks}
    assert len({article for article, _ in tops}) == len(tops) > 1  # with one propensity each
    assert not any("because" in pick["articles"][0] for pick in picks)
    below = any("because" in pick["articles"][1] for pick in picks)
    assert below == ("same_first" in setting)


def test_a_list_does_not_fill_with_one_story(fans):
    for n in range(3):
        fans.put_article(f"twin{n}", title="rocket orbit comet launch")
    update_now(fans.site.pk)
    fans.sync()
    set_weights(fans, taste=10)
    assert all("football0" in fans.shown(reader="space") for _ in range(20))


def test_previews_by_reader_and_page(fans):
    def preview(**audience):
        previewer = Previewer(live_site(fans.site), PreviewAudience(**audience), time.time())
        return previewer.of(previewer.callers[fans.slot.pk][0])

    lead = preview(reads=("space4", "space5", "space6")).articles["space0"]
    assert lead.positions[1] > 150 and lead.because == "fits what this reader reads"
    on_page = preview(page="space0")
    assert not on_page.articles["space0"].share
    assert on_page.beyond_pool and all(name.startswith("space") for name in on_page.beyond_pool)


def test_a_cached_order_leaves_the_page_out(node):
    node.put_articles(4)
    node.put_slot(size=2, pool_size=2, holdout=0)
    node.sync()
    cached = node.pick(page="a0", cache=30)
    cards = [article["id"] for article in cached["articles"] + cached["rest"]]
    assert sorted(cards) == ["a1", "a2"]
    resumed = {"candidates": ",".join(cards), "order": cached["order"]}
    record = served(node, node.pick(page="a0", **resumed))
    assert record.shared and len(record.traces) == 2 and all(record.traces)
    assert node.shown(exclude=cards[0], **resumed) == cards[1:]


def test_an_article_page_may_offer_the_most_read(node):
    node.put_articles(2)
    node.put_article("old", published_at=later(days=-3))
    node.put_slot(size=2, pool_size=2, holdout=0)
    node.sync()
    visits(node, 20, "old", source="internal")
    node.sync()
    assert set(node.shown(page="a0")) == {"a1", "old"} and set(node.shown()) == {"a0", "a1"}
