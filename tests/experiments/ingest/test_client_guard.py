"""Under default settings: learning behind any proxy, and one client deciding nothing."""

import random
import secrets
import time
from collections import Counter
from itertools import count

import numpy as np
import pytest
import time_machine
from django.db.models import Sum
from django.db.models.functions import Length

from experiments.analytics.lift import gains
from experiments.analytics.performance import TrafficReport
from experiments.analytics.recent_ctr import RecentCtr
from experiments.analytics.slot_history import hourly_leads, pin_results
from experiments.core.periods import Period
from experiments.insights.overlooked_stories import overlooked_stories
from experiments.insights.reader_rewards import segment_totals
from experiments.models import CandidateSet, Pick, Reading, StorySegmentDay, UnknownId, VariantRound
from newsroom import limits
from tests.harness.api import later
from tests.harness.guarded_experiments import is_ever_wrong

STRANGER = {"address": "203.0.113.66"}
_readers = count()


def a_reader():
    n = next(_readers)
    return {"X-Forwarded-For": f"198.{18 + n // 65536 % 2}.{n // 256 % 256}.{n % 256}"}


@pytest.fixture(autouse=True)
def clock(node, settings):
    settings.RATE_LIMIT = limits.REQUESTS_A_MINUTE
    with time_machine.travel((time.time() // 86400 + 1) * 86400 + 3600) as clock:
        node.put_articles(5)
        node.restart()
        yield clock


def readers(node, pages, rate=0.05, **options):
    draw = random.Random(pages)
    for _ in range(pages):
        node.view_page(a_reader(), lambda *_: draw.random() < rate, **options)
    node.sync()


def muted_share():
    return (
        sum(bits & 1 for bits in Pick.objects.values_list("muted", flat=True))
        / Pick.objects.count()
    )


PROXIES = {
    "a private proxy that forwards": lambda draw: a_reader(),
    "a proxy that sends nothing": lambda draw: {},
    "an unlisted CDN": lambda draw: a_reader() | {"address": f"192.0.2.{draw.randrange(20)}"},
    "an unlisted CDN before a private proxy": lambda draw: {
        "X-Forwarded-For": f"{a_reader()['X-Forwarded-For']}, 192.0.2.{draw.randrange(20)}"
    },
}


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize("proxy", PROXIES)
def test_it_learns_from_every_reader_behind(node, clock, proxy):
    draw, shown = random.Random(1), Counter()

    def clicks(pick, article):
        return draw.random() < (0.2 if article["id"] == "a3" else 0.04)

    for step in range(25):
        for _ in range(100):
            pick = node.view_page(PROXIES[proxy](draw), clicks)
            if step >= 20 and pick["bucket"] == "auto":
                shown[pick["articles"][0]["id"]] += 1
        clock.shift(30)
        node.sync()
    assert muted_share() < 0.01
    assert shown["a3"] > 0.9 * shown.total()


def results(node, experiment):
    (comparison,) = node.cms("GET", f"experiments/{experiment}/results").json["comparisons"]
    return comparison


@pytest.mark.slow
@pytest.mark.parametrize(
    "address", [lambda n: "203.0.113.66", lambda n: f"2001:db8:7:{n % 256:x}::1"], ids=["4", "6"]
)
def test_one_address_cannot_win_an_experiment_or_sink_the_holdout_comparison(node, address):
    experiment = node.cms("POST", "experiments", {"slot": "top", "preset": "aa"}).json["id"]
    node.cms("POST", f"experiments/{experiment}/start")
    node.sync()
    readers(node, 3000)
    pages = Counter()
    for favourite, picks in (("a-again", 400), ("control", 1500)):
        for n in range(picks):
            node.view_page(
                {"address": address(n)}, lambda pick, _, f=favourite: pick["bucket"] == f
            )
        node.sync()
        assert results(node, experiment)["verdict"]["kind"] == "not_yet"
        holdout = node.cms("GET", "slots/top/holdout").json
        assert holdout["comparisons"][0]["verdict"]["kind"] == "not_yet"
        pages[favourite] = sum(bucket["page_views"] for bucket in holdout["buckets"])
    assert pages == {"a-again": 3010, "control": 3010}
    assert node.stats()["views"] == 4900  # totals still count what was sent


@pytest.mark.slow
def test_one_address_cannot_crown_a_headline_through_twenty_slots(node):
    slots = [f"s{n}" for n in range(20)]
    for name in slots:
        node.put_slot(name, allow_repeats=True)
    node.cms("POST", "headline-tests", {"article": "a0", "variants": [{"title": "Worse"}]})
    node.sync()
    readers(node, 200, 0, candidates="a0")
    for _ in range(30):
        node.view_page(STRANGER, lambda _, a: a["title"] == "Worse", slots, candidates="a0")
    node.sync()
    counted = VariantRound.objects.aggregate(Sum("views"), Sum("clicks"))
    assert counted["views__sum"] == 202 and counted["clicks__sum"] <= 2


def test_a_page_view_is_judged_once_whatever_comes_later(node):
    node.put_slot("more")
    node.sync()
    readers(node, 20)
    pages = [node.picks("top", "more", headers=STRANGER).json["slots"] for _ in range(15)]
    for page in pages:
        node.events({"type": "page", "token": page["top"]["token"]}, headers=STRANGER)
    node.sync()
    for page in reversed(pages):
        click = {"type": "click", "token": page["more"]["token"]}
        node.events(click | {"article": page["more"]["articles"][0]["id"]}, headers=a_reader())
    node.sync()
    muted = Counter(page for page, bits in Pick.objects.values_list("page", "muted") if bits & 1)
    assert sorted(muted.values()) == [2] * 5


@pytest.mark.parametrize("since", ["restart", "midnight"])
def test_the_guard_holds_before_the_days_first_readers(node, clock, since):
    clock.shift(22 * 3600)
    readers(node, 20)
    clock.shift(120 if since == "restart" else 7200)
    if since == "restart":
        node.restart()
    for _ in range(100):
        node.view_page(STRANGER)
    node.sync()
    assert muted_share() == pytest.approx(88 / 120)


def test_the_sites_own_server_is_never_muted_and_outweighs_a_lone_address(node):
    server = {"Authorization": f"Bearer {node.secret_key}"}
    for _ in range(1000):
        node.view_page(server)
    for _ in range(110):
        node.view_page(STRANGER)
    node.sync()
    assert muted_share() == pytest.approx(100 / 1110)


@pytest.mark.parametrize("headers", [STRANGER, {}], ids=["a stranger", "through a silent proxy"])
@pytest.mark.slow
def test_invented_candidate_lists_cannot_fill_the_disk(node, clock, headers):
    for minute in range(4):
        for n in range(200):
            ids = ",".join(f"an-invented-id-of-some-length-{minute}-{n}-{k}" for k in range(200))
            node.pick(candidates=ids, headers=dict(headers))
        node.pick(candidates=f"a0,a{minute + 1}", headers=a_reader())
        clock.shift(60)
        node.sync()
    assert CandidateSet.objects.aggregate(size=Sum(Length("articles")))["size"] < 2**20 + 100
    assert CandidateSet.objects.filter(articles__startswith='["a0"').count() == 4


@pytest.mark.slow
def test_one_address_cannot_use_up_the_unknown_ids_over_days(node, clock):
    node.put_slot(size=30, pool_size=30)
    for day in range(1, 7):
        node.sync()
        for page in range(40 * day):  # the earlier days' again, to keep them active
            node.view_page(STRANGER, candidates=",".join(f"{page}-{k}" for k in range(30)))
        node.sync()
        clock.shift(86400)
    assert UnknownId.objects.count() <= 3000
    node.sync()
    node.view_page(a_reader(), candidates="real")
    node.sync()
    assert "real" in [article["id"] for article in node.stats()["articles"]]


def test_one_address_cannot_invent_an_audience(node):
    readers(node, 20)
    for n in range(200):
        query = {"key": node.public_key, "article": "a0", "reader": secrets.token_hex(16)}
        token = node.request("GET", "/api/v1/visits", None, query).json["token"]
        node.events({"type": "read", "token": token, "seconds": n}, headers=STRANGER)
    node.sync()
    assert Reading.objects.count() == 50


@pytest.mark.slow
@pytest.mark.once
def test_error_rates_hold_with_shared_addresses_and_false_clicks():
    rng, trouble = np.random.default_rng(1), {"shared": 0.3, "false_clicks": 50}
    assert sum(is_ever_wrong(rng, **trouble) for _ in range(10)) <= 1
    assert is_ever_wrong(rng, **trouble, guarded=False)


def test_muted_page_views_reach_no_lift_pin_cost_insight_or_simulation(node, clock):
    start = time.time()
    pin = {"article": "a1", "position": 1, "until": later(minutes=20)}

    def figures():
        site, slot, now = node.site, node.slot, time.time()
        period = Period.last_24_hours(site.zone, now)
        return (
            gains([slot], TrafficReport([slot.pk], period).arms),
            [result.effect for result in pin_results(slot, now, now)],
            hourly_leads(slot, period),
            RecentCtr(slot.pk, site.zone, now).of("a1"),
            segment_totals(site, start, now + 1),
            list(StorySegmentDay.objects.exclude(segment=0).values()),
            overlooked_stories(site),
            node.stats()["buckets"],
        )

    for step in range(3):
        if step == 1:
            assert node.cms("POST", "slots/top/pins", pin).status == 201
        node.sync()
        readers(node, 150, 0.2)
        clock.shift(60)
    for _ in range(20):  # its allowance
        node.view_page(STRANGER)
    node.sync()
    clock.move_to(time.time(), tick=False)
    before = figures()
    assert all(before[:4])
    for _ in range(200):
        reader = secrets.token_hex(16)
        node.view_page(STRANGER, lambda pick, _: pick["bucket"] == "auto", reader=reader)
    node.sync()
    assert node.stats()["views"] == 670
    assert figures() == before
