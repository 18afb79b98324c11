import time
from collections import Counter
from datetime import timedelta

import pytest
import time_machine
from rest_framework.views import APIView

from experiments.api.public.events import EventsView
from experiments.api.public.picks import PicksView
from experiments.api.public.visits import VisitsView
from experiments.engine.policies import POLICIES
from experiments.serving import snapshot, snapshot_files
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site, rotate_key
from tests.harness.api import ORIGIN, ever_shown, later

GOOGLEBOT = {"User-Agent": "Mozilla/5.0 (compatible; Googlebot/2.1)"}


def test_a_pick_has_the_contracts_shape_and_needs_no_query(node, django_assert_num_queries):
    node.put_article("a/1?x=é", title="<b>Bold</b>")
    node.sync()
    with django_assert_num_queries(0):
        reply = node.picks(reader="r1", headers={"Origin": ORIGIN})
    assert reply.headers["cache-control"] == "no-store"
    assert reply.headers["access-control-allow-origin"] == ORIGIN
    (article,) = reply.json["slots"]["top"]["articles"]
    assert (article["id"], article["title"]) == ("a/1?x=é", "<b>Bold</b>")
    assert article["reason"] in ("best", "editorial")
    node.sync()
    assert node.stats()["views"] == 0


@pytest.mark.parametrize(
    ("method", "view"), [("GET", PicksView), ("POST", EventsView), ("GET", VisitsView)]
)
def test_the_deployed_application_runs_the_drf_views(node, monkeypatch, method, view):
    ran, dispatch = [], APIView.dispatch

    def spy(self, request):
        ran.append(type(self))
        return dispatch(self, request)

    monkeypatch.setattr(APIView, "dispatch", spy)
    path = f"/api/v1/{view.__name__.removesuffix('View').lower()}"
    query = {"key": node.public_key, "slot": "top", "article": "a"}
    assert node.request(method, path, {"events": []}, query).status in (200, 202)
    assert ran == [view]


def test_another_releases_snapshot_is_rebuilt_and_never_read(node, monkeypatch):
    node.put_articles(1)
    node.sync()
    monkeypatch.setattr(snapshot_files, "VERSION", snapshot_files.VERSION + 1)
    monkeypatch.setattr(snapshot, "current", None)
    snapshot.refresh()
    assert node.picks().status == 503
    node.restart()
    assert node.shown() == ["a0"]
    assert not list(snapshot_files.directory().glob(f"*.v{snapshot_files.VERSION - 1}*"))


def test_djangos_own_handler_gives_the_same_answer(node, client):
    node.put_articles(1)
    node.sync()
    reply = client.get("/api/v1/picks", {"key": node.public_key, "slot": "top"})
    assert reply.json()["slots"]["top"]["articles"][0]["id"] == "a0"


@pytest.mark.parametrize("policy", POLICIES)
def test_every_policy_fills_a_list_from_the_pool(node, policy):
    ids = node.put_articles(8)
    node.put_slot(size=3, pool_size=5, policy=policy, holdout=0)
    node.sync()
    for _ in range(30):
        pick = node.pick()
        shown = [article["id"] for article in pick["articles"]]
        assert pick["bucket"] == policy
        assert len(set(shown)) == 3 and set(shown) <= set(ids[:5])


def test_an_empty_site_answers_an_empty_list(node):
    assert node.shown() == []


def test_a_topic_shows_its_latest_servable_article(node):
    node.put_articles(3, topic="flood")
    node.put_article("solo", published_at=later(hours=-1))
    node.put_slot(policy="random", pool_size=2)
    node.sync()
    assert ever_shown(node) == {"a0", "solo"}
    node.cms("DELETE", "articles/a0")
    node.sync()
    assert ever_shown(node) == {"a1", "solo"}


def test_sections_and_age_narrow_the_pool(node):
    node.put_article("new", section="Sport")
    node.put_article("old", section="sport", published_at=later(hours=-3))
    node.put_article("other", section="culture")
    node.put_article("umlaut", section="Österreich")
    node.put_slot(policy="random", sections=["sport", "österreich"], max_age_hours=2)
    node.sync()
    assert ever_shown(node) == {"new", "umlaut"}


def test_embargoes_and_pins_follow_the_clock_on_a_stale_snapshot(node):
    node.put_articles(2)
    node.put_article("embargoed", published_at=later(minutes=10))
    node.put_article("embargoed", title="Corrected", published_at=None)
    node.put_slot(policy="latest")
    node.cms("POST", "slots/top/pins", {"article": "a1", "until": later(minutes=5)})
    node.sync()
    assert node.shown() == ["a1"]
    assert node.pick(candidates="embargoed,a0")["withdrawn"] == ["embargoed"]
    for minutes, expected in ((6, "a0"), (11, "embargoed")):
        with time_machine.travel(time.time() + minutes * 60):
            assert node.shown() == [expected]


def test_a_withdrawal_holds_on_every_path_until_restored(node):
    node.put_articles(2)
    node.cms("POST", "slots/top/pins", {"article": "a0"})
    assert node.cms("DELETE", "articles/a0").status == 204
    node.put_article("a0", title="Sent again")
    node.sync()
    assert ever_shown(node) == ever_shown(node, headers=GOOGLEBOT) == {"a1"}
    pick = node.pick(candidates="a0")
    assert (pick["articles"], pick["withdrawn"]) == ([], ["a0"])
    node.cms("POST", "articles/a0/restore")
    node.sync()
    assert node.shown() == ["a0"]


def test_only_offered_ids_come_back_and_unknown_ones_stay_with_their_caller(node):
    node.put_articles(3)
    node.put_slot(policy="random")
    node.cms("POST", "slots/top/pins", {"article": "a0"})
    node.sync()
    assert ever_shown(node, candidates="a1,stranger") == {"a1", "stranger"}
    node.report(node.pick(candidates="stranger"), "click")
    assert node.shown(candidates="a1,a0") == ["a0"]
    node.cms(
        "DELETE", f"slots/top/pins/{node.cms('GET', 'slots/top/pins').json['results'][0]['id']}"
    )
    node.sync()
    assert ever_shown(node) == {"a0", "a1", "a2"}
    assert node.cms("DELETE", "articles/stranger").status == 204
    node.sync()
    assert node.pick(candidates="stranger")["withdrawn"] == ["stranger"]


def test_an_id_may_hold_a_comma(node):
    node.put_slot(size=2, policy="editorial")
    node.sync()
    reply = node.request("GET", f"/api/v1/picks?key={node.public_key}&slot=top&candidates=x%2Cy,z,")
    assert [a["id"] for a in reply.json["slots"]["top"]["articles"]] == ["x,y", "z"]


def test_the_holdout_is_a_tenth_in_the_editors_order_across_all_slots(node):
    node.put_articles(4)
    node.put_slot("more")
    node.sync()
    pages = [node.picks("top", "more", **{"candidates.top": "a3,a1"}).json for _ in range(2000)]
    control = [page["slots"] for page in pages if page["slots"]["top"]["bucket"] == "control"]
    assert 140 < len(control) < 260
    for slots in control:
        assert slots["more"]["bucket"] == "control"
        assert [slot["articles"][0]["id"] for slot in slots.values()] == ["a3", "a0"]


def test_a_reader_keeps_their_bucket_unless_they_ask_for_privacy(node):
    node.put_articles(2)
    node.put_slot(holdout=0.5)
    node.sync()
    buckets = [{node.pick(reader=f"r{n}")["bucket"] for _ in range(5)} for n in range(200)]
    assert all(len(seen) == 1 for seen in buckets)
    assert 70 < buckets.count({"control"}) < 130
    assert len({node.pick(reader="r1", headers={"Sec-GPC": "1"})["bucket"] for _ in range(40)}) == 2


def test_a_page_has_no_story_twice_and_no_holes(node):
    node.put_articles(9)
    for name in ("top", "more", "rest"):
        node.put_slot(name, size=3, pool_size=3)
    node.cms("POST", "slots/rest/pins", {"article": "a0", "position": 2})
    node.sync()
    for _ in range(50):
        slots = node.picks("top", "more", "rest").json["slots"]
        assert len({a["id"] for slot in slots.values() for a in slot["articles"]}) == 9
        assert slots["rest"]["articles"][1]["id"] == "a0"


def test_a_slot_with_nothing_to_spare_is_not_left_empty(node):
    node.put_slot("more")
    node.sync()
    for _ in range(20):
        slots = node.picks("top", "more", **{"candidates.top": "x,y", "candidates.more": "x"}).json
        assert [s["articles"][0]["id"] for s in slots["slots"].values()] == ["y", "x"]


def test_a_slot_may_opt_out_of_deduplication(node):
    node.put_articles(1)
    node.put_slot("ticker", allow_repeats=True)
    node.sync()
    assert all(slot["articles"] for slot in node.picks("top", "ticker").json["slots"].values())


def test_ucb_spreads_a_seconds_readers_over_new_stories(node):
    node.put_articles(5)
    node.put_slot(policy="ucb", holdout=0)
    node.sync()
    assert min(Counter(node.shown()[0] for _ in range(500)).values()) > 50


@pytest.mark.parametrize(
    ("agent", "crawler"),
    [
        (GOOGLEBOT["User-Agent"], True),
        ("facebookexternalhit/1.1", True),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)", True),
        ("Mozilla/5.0 (X11; Linux x86_64) Chrome/120.0 Safari/537.36 DatadogSynthetics", True),
        ("Mozilla/5.0 (X11; Linux x86_64) Chrome/120.0 Safari/537.36 PTST/240101.1", True),
        ("Mozilla/5.0 (X11; Linux x86_64) Chrome/120.0 (Checkly, https://checklyhq.com)", True),
        ("Mozilla/5.0 (X11; Linux x86_64) Chrome/120.0 NewRelicSynthetics/1.0", True),
        (
            "Mozilla/5.0 (Linux; Android 15; X Build/AP3A.240617.008; wv) Mobile MetaIAB Facebook",
            False,
        ),
        ("Podimo/3.1 CFNetwork/1490 Darwin/23.2.0", False),
        ("okhttp/4.12.0", False),
        ("curl/8.5.0", False),
        ("Mozilla/5.0 (X11; Linux x86_64) HeadlessChrome/120.0 Safari/537.36", False),
        ("Mozilla/5.0 (Linux; Android 10; CUBOT_X30) Chrome/120.0 Mobile Safari/537.36", False),
    ],
)
def test_crawlers_get_the_editors_order_and_count_nothing(node, agent, crawler):
    node.put_articles(5)
    node.put_slot(policy="random", holdout=0)
    node.sync()
    headers = {"User-Agent": agent}
    assert (ever_shown(node, times=40, headers=headers) == {"a0"}) == crawler
    pick = node.pick(headers=headers)
    reply = node.events(
        {"type": "click", "token": pick["token"], "article": pick["articles"][0]["id"]}
    )
    assert reply.json["rejected"].get("crawler", 0) == crawler


def test_observing_changes_nothing(node):
    node.put_articles(3)
    node.cms("POST", "slots/top/pins", {"article": "a2"})
    configure_site(OPERATOR, node.site, observe_only=True)
    node.sync()
    assert ever_shown(node, candidates="a1,a0,a2") == {"a1"}
    assert node.picks().json["observe"] is True
    node.report(node.pick())
    node.sync()
    assert node.stats()["buckets"] == [{"name": "editors", "views": 1, "clicks": 0}]


@pytest.mark.parametrize(
    ("query", "status", "field"),
    [
        ("slot=top", 401, "key"),
        ("key=SECRET&slot=top", 401, "key"),
        ("key=KEY", 400, "slot"),
        ("key=KEY&slot=nope", 404, "slot"),
        ("key=KEY&slot=%ff", 400, "slot"),
        ("key=KEY&slot=top&candidates=a%00", 400, "candidates"),
        ("key=KEY&slot=top&candidates.other=a", 400, "candidates"),
        ("key=KEY&slot=top&reader=" + "r" * 501, 400, "reader"),
        ("key=KEY&slot=top&device=fridge", 400, "device"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_is_told_the_field(node, query, status, field):
    query = query.replace("KEY", node.public_key).replace("SECRET", node.secret_key)
    reply = node.request("GET", f"/api/v1/picks?{query}")
    assert (reply.status, list(reply.json)) == (status, [field])


def test_one_unknown_slot_does_not_cost_a_page_the_others(node):
    reply = node.picks("top", "nope").json
    assert (list(reply["slots"]), reply["unknown_slots"]) == (["top"], ["nope"])


def test_another_origin_is_refused(node):
    reply = node.picks(headers={"Origin": "https://elsewhere.example"})
    assert reply.status == 403 and "access-control-allow-origin" not in reply.headers


def test_a_rotated_key_works_until_its_grace_ends(node):
    new = rotate_key(OPERATOR, node.site, secret=False, grace=timedelta(hours=1))
    node.sync()
    assert node.picks().status == node.picks(key=new).status == 200
    with time_machine.travel(time.time() + 3700):
        assert (node.picks().status, node.picks(key=new).status) == (401, 200)
