import time
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.core.exceptions import PermissionDenied

from experiments.insights.actions import decide_insight
from experiments.insights.cards import record_day
from experiments.insights.tasks import find_insights
from experiments.models import Insight, StoryHour, StorySegmentDay
from newsroom.actions.base import Actor
from newsroom.models import Role
from tests.harness.segments_world import EVEN, READERS, TODAY, UNEVEN, looked_up


def test_a_segment_that_sees_picks_and_never_clicks_gets_a_card(node, trained):
    node.sync()
    segments = looked_up(node.site)
    for n, (reader, segment) in enumerate(zip(READERS, segments, strict=True)):
        node.report(node.pick(reader=reader), "click" if segment != 3 and n % 3 else "view")
    node.report(node.pick(), "click")
    node.sync()
    with time_machine.travel(datetime.now(UTC) + timedelta(days=2)):
        find_insights()
        find_insights()
    [card] = node.cms("GET", "insights").json["results"]
    assert (card["segment"], card["readers"], card["shortfall"]) == (3, segments.count(3), 1)
    assert card["description"] == trained.result["segments"][2]["description"]
    assert len(card["articles"]) == 3
    numbers = node.cms("GET", card["numbers"].removeprefix("/api/v1/")).json["segments"]
    assert [s["readers"] for s in numbers] == [segments.count(n) for n in range(1, 5)]
    assert numbers[0]["performance"] == pytest.approx(2 / 3, abs=0.12)
    assert node.another_site().cms("GET", "insights").json["results"] == []


def test_a_card_names_what_did_well_with_the_segment_unless_withdrawn(node, trained):
    for article in ("food-1", "food-2"):
        for segment in range(1, 5):
            StorySegmentDay.objects.create(
                slot_id=node.slot.pk,
                time=int(time.time()) - 5 * 86_400,
                article=article,
                segment=segment,
                views=1_000,
                reward=200 if segment == 2 else 40,
            )
    record_day(node.site, TODAY, UNEVEN)
    node.cms("DELETE", "articles/food-1")
    assert node.cms("GET", "insights").json["results"][0]["articles"][0]["title"] == "Story food-2"


def test_a_card_is_renewed_while_the_gap_lasts_and_lapses_with_it(trained):
    for back in (2, 1):
        record_day(trained.site, TODAY - timedelta(back), UNEVEN)
    card = Insight.objects.get()
    assert (card.day - card.first_day, card.status) == (timedelta(1), "open")
    record_day(trained.site, TODAY, EVEN)
    assert Insight.objects.get().status == "lapsed"


def test_a_dismissed_card_stays_away_for_a_week(node, trained, member):
    record_day(node.site, TODAY, UNEVEN)
    card = Insight.objects.get()
    with pytest.raises(PermissionDenied):
        decide_insight(Actor.of(member(node.site, Role.VIEWER)), card, "done")
    assert node.another_site().cms("PATCH", f"insights/{card.pk}", {"status": "done"}).status == 404
    assert node.cms("PATCH", f"insights/{card.pk}", {"status": "dismissed"}).status == 200
    record_day(node.site, TODAY + timedelta(6), UNEVEN)
    assert not Insight.objects.filter(status="open")
    record_day(node.site, TODAY + timedelta(9), UNEVEN)
    assert Insight.objects.filter(status="open").count() == 1


def test_an_overlooked_story_is_judged_against_its_own_position(node, world):
    counts = [(f"sport-{n}", 1, 5_000, 500) for n in range(4)] + [("sport-0", 2, 9_000, 180)]
    counts += [("food-1", 2, 500, 40), ("food-2", 1, 500, 50)]
    for article, position, views, clicks in counts:
        StoryHour.objects.create(
            slot_id=node.slot.pk,
            time=int(time.time()) - 3_600,
            bucket_id=1,
            position=position,
            article=article,
            pinned=False,
            views=views,
            clicks=clicks,
        )
    assert [story["id"] for story in node.cms("GET", "insights/overlooked").json] == ["food-1"]
