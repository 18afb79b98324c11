"""Performance, Article and History: their sums, and the newsroom's clock."""

import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from itertools import cycle
from zoneinfo import ZoneInfo

import pytest
import time_machine

from experiments.analytics.performance import Breakdown, TrafficReport
from experiments.core.periods import DAY, HOUR, Period, midnight
from experiments.core.served import Reason
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site
from newsroom.models import Pin, Role
from tests.harness.past_views import past_views

AMSTERDAM = ZoneInfo("Europe/Amsterdam")
NOON = datetime(2026, 6, 10, 10, 30, tzinfo=UTC)  # 12:30 in Amsterdam


@pytest.fixture
def at(node, stories, person):
    """at(moment) sets the clock, and gives an editor in Amsterdam."""
    configure_site(OPERATOR, node.site, time_zone="Europe/Amsterdam")
    with time_machine.travel(NOON, tick=False) as clock:

        def move(moment):
            clock.move_to(moment)
            return person(Role.EDITOR)

        yield move


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Asia/Kolkata", "Pacific/Auckland"])
@pytest.mark.slow
def test_the_coarse_sums_equal_the_events_for_any_days(zone, node, stories):
    configure_site(OPERATOR, node.site, time_zone=zone)
    rng, now, sent = random.Random(1), NOON.timestamp(), []
    for _ in range(60):
        view = (now - rng.randrange(6 * DAY), rng.choice(list(stories)), rng.randrange(3))
        past_views(node.slot, view[0], [view[1]], 1, device=view[2])
        sent.append(view)
    for first, last in ((5, 5), (6, 8), (8, 10), (10, 10)):
        period = Period.of_days(date(2026, 6, first), date(2026, 6, last), ZoneInfo(zone), now)
        inside = [view for view in sent if period.start <= view[0] < period.end]
        cuts = Breakdown([node.slot.pk], period)
        assert {k: t.views for k, t in cuts.by_story.items()} == Counter(v[1] for v in inside)
        assert {k: t.views for k, t in cuts.by_device.items()} == Counter(v[2] for v in inside)
        assert TrafficReport([node.slot.pk], period).total().views == len(inside)


def test_today_is_set_against_yesterday_up_to_the_same_minute(node, at):
    editor, now = at(NOON), NOON.timestamp()
    past_views(node.slot, now - 600, ["a0"], 60, 12, device=1)
    past_views(node.slot, now - DAY - 600, ["a1"], 40, 4, device=1)
    past_views(node.slot, now - DAY + 600, ["a1"], 500, 50, device=1)
    context = editor.get("performance", range="today").context
    assert context["change"]["views"] == pytest.approx(0.5)
    assert context["change"]["ctr"] == pytest.approx(1.0)
    for table, label in {"devices": "Phone", "sections": "News", "buckets": "Automatic"}.items():
        rows = editor.get("performance", range="today", csv=table).text.splitlines()
        assert rows[1].startswith(f'"{label}",60,12,0.2,0.1,')


def test_lift_and_the_extra_clicks_that_it_means(node, at):
    editor = at(NOON)
    past_views(node.slot, NOON.timestamp() - 600, ["a0"], 4000, 600)
    past_views(node.slot, NOON.timestamp() - 600, ["a1"], 1000, 100, holdout=True)
    gain = editor.get("performance").context["gain"]
    assert (gain.lift.estimate, gain.extra) == pytest.approx((0.5, 200))
    assert 0 < gain.extra_low < 200 < gain.extra_high < 600
    assert "Better" in editor.read("performance")
    assert "before the first" in editor.read("performance", first="2026-06-09", last="2026-06-01")


def test_the_range_of_a_lift_in_clicks_does_not_depend_on_the_goal(node, at):
    editor, lifts = at(NOON), []
    for goal in ("clicks", "weighted"):
        node.put_slot(goal, goal=goal, goal_settings={"click_weight": 30})
        slot = node.site.slots.get(name=goal)
        past_views(slot, NOON.timestamp() - 600, ["a0"], 2000, 300)
        past_views(slot, NOON.timestamp() - 600, ["a1"], 500, 50, holdout=True)
        lifts.append(editor.get("performance", slot=goal).context["gain"].lift)
    assert lifts[0] == lifts[1]


def test_a_thin_period_shows_no_lift_without_a_range(node, at):
    editor = at(NOON)
    past_views(node.slot, NOON.timestamp() - DAY, ["a0"], 40, 5)
    past_views(node.slot, NOON.timestamp() - DAY, ["a1"], 18, 1, holdout=True)
    page = editor.get("performance", range="yesterday")
    assert page.context["total"].views == 58
    assert page.text.count("Too little data yet") == 3 and "+125" not in page.text


@pytest.mark.slow
def test_the_whole_page_leads_and_its_range_is_that_of_its_page_views(node, editor, rng):
    node.put_articles(2)
    for name in ("top", "lower"):
        node.put_slot(name, holdout=0.5)
    node.sync()

    def clicks(pick, article):
        return rng.random() < next(rates)[pick["bucket"] == "control"]

    rates = cycle([(0.5, 0.1), (0.05, 0.2)])  # by slot: served, and held out
    for _ in range(1000):
        node.view_page({}, clicks, ("top", "lower"))
    node.sync()
    page, top, lower = editor.get("performance").context["lifts"].rows
    assert (
        page[0] == "The whole page" and lower[1].value < 0 < page[2] < page[1].value < top[1].value
    )
    known = node.cms("GET", "slots/top/holdout").json["comparisons"][0]["page_clicks"]
    assert (page[1].value, page[3]) == pytest.approx((known["lift"], known["high"]), rel=0.1)


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 29), 23), (date(2026, 10, 25), 25)])
@pytest.mark.slow
def test_a_day_on_which_the_clocks_change_has_its_own_hours(day, hours, node, stories, at):
    start = midnight(day, AMSTERDAM)
    editor = at(datetime.fromtimestamp(start + 2 * DAY, UTC))
    for hour in range(-1, hours + 1):
        past_views(node.slot, start + hour * HOUR + 60, ["a0"], 2, 1)
    context = editor.get("performance", first=day, last=day, measure="views").context
    line = context["trend_chart"].data[-1]
    assert line["y"] == [2] * hours
    assert len(set(line["x"])) == hours
    clocks = [label.split(" ", 3)[3] for label in line["x"][1:4]]
    assert clocks == (
        ["01:00", "03:00", "04:00"] if hours == 23 else ["01:00", "02:00 CEST", "02:00 CET"]
    )
    week = editor.get("performance", measure="views").context["steps"].rows
    assert [row[1] for row in week if row[1]] == [2, 2 * hours, 2]
    life = editor.get("article", stories["a0"].pk).context["exposure"].data[0]
    assert len(set(life["x"])) == len(life["y"]) == hours + 2


def test_history_tells_the_two_half_past_twos_apart(node, at):
    first = datetime(2026, 10, 25, 0, 30, tzinfo=UTC)
    editor = at(first + timedelta(hours=8))
    past_views(node.slot, first.timestamp(), ["a1"], 5)
    past_views(node.slot, first.timestamp() + HOUR, ["a2"], 5)
    links = [row[0].href for row in editor.get("history").context["leads"].rows]
    leads = [editor.client.get(f"/sites/{node.site.slug}/history/{link}") for link in links]
    assert [page.context["lead"].value for page in leads] == ["Story a2", "Story a1"]
    assert "at 02:30 CEST on 25 Oct" in editor.read("history", at="2026-10-25T02:30")


def test_times_typed_into_a_pin_are_the_newsrooms(node, stories, at):
    node.put_article("a0", published_at="2026-01-01T00:00Z")

    def pin(editor, until, status=302):
        data = {"position": f"{node.slot.pk}:1", "lasts": 1, "until": until}
        return editor.post("pin", stories["a0"].pk, status=status, **data)

    editor = at(datetime(2026, 3, 28, 20, tzinfo=UTC))
    assert "02:30 does not exist" in pin(editor, "2026-03-29T02:30", 200).text
    pin(editor, "2026-03-29T09:00")
    assert Pin.standing().get().until == datetime(2026, 3, 29, 7, tzinfo=UTC)
    # At 02:45 summer time, 02:15 is still to come.
    pin(at(datetime(2026, 10, 25, 0, 45, tzinfo=UTC)), "2026-10-25T02:15")
    assert Pin.standing().get().until == datetime(2026, 10, 25, 1, 15, tzinfo=UTC)


def test_a_pin_for_three_hours_lasts_three_hours_across_a_clock_change(node, stories, at):
    node.put_article("a0", published_at="2026-01-01T00:00Z")
    editor = at(datetime(2026, 10, 24, 20, tzinfo=UTC))
    data = {"position": f"{node.slot.pk}:1", "lasts": 3, "starts_at": "2026-10-25T01:00"}
    editor.post("pin", stories["a0"].pk, **data)
    assert Pin.objects.get().until == datetime(2026, 10, 25, 2, tzinfo=UTC)


@pytest.mark.slow
def test_history_says_what_led_why_and_what_the_pin_cost(node, stories, at):
    node.put_article("a4", published_at="2026-01-01T00:00Z")
    start = datetime(2026, 6, 10, 7, tzinfo=UTC)  # 09:00
    at(start).post("pin", stories["a4"].pk, position=f"{node.slot.pk}:1", lasts=1)
    editor = at(NOON)
    for minute in range(-60, 120, 6):
        time = start.timestamp() + 60 * minute
        if 0 <= minute < 60:
            past_views(node.slot, time, ["a4"], 50, 5, Reason.PINNED)
        else:
            past_views(node.slot, time, ["a1"], 50, 20)
    text = editor.read("history", at="2026-06-10T09:12")
    assert "What led top at 09:12 on 10 Jun Story a4 100% of readers" in text
    assert "had pinned it at 09:00" in text
    assert "Cost−150" in text
    before = editor.read("history", at="2026-06-10T08:30")
    assert "promised the most clicks.In the hour before, 40.0% of those" in before


def test_an_articles_history(node, stories, at):
    editor, now = at(NOON), NOON.timestamp()
    node.put_slot(size=2)
    past_views(node.slot, now - 2 * HOUR, ["a1", "a0"], 30, 6, segment=2)
    past_views(node.slot, now, ["a0", "a1"], 20, 9)
    context = editor.get("article", stories["a1"].pk).context
    assert [bar["y"] for bar in context["exposure"].data] == [[30, 0, 0], [0, 0, 20]]
    assert context["life"].total[:2] == (50, 6)
    assert [row[:3] for row in context["segments"].rows] == [
        ["Segment 2", 30, 6],
        ["New and anonymous readers", 20, 0],
    ]
    node.cms("POST", "headline-tests", {"article": "a1", "variants": [{"title": "Sharper"}]})
    assert "Sharper" in editor.read("article", stories["a1"].pk)
