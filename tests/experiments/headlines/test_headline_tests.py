from collections import Counter
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from experiments.headlines.gains import total_gain
from experiments.headlines.tasks import advance_headline_tests
from experiments.models import FirstExposure, HeadlineTest
from newsroom.models import AuditEntry
from tests.harness.traffic import call, visit

ORIGINAL = "Story a0"
ONLY = {"candidates": "a0"}


@pytest.fixture
def clock(desk):
    with time_machine.travel(timezone.now()) as traveller:
        yield traveller


def start(node, *titles, status=201, **fields):
    body = {"article": "a0", "variants": [{"title": title} for title in titles], **fields}
    reply = call(node, "POST", "headline-tests", body, status)
    return f"headline-tests/{reply['id']}" if status == 201 else reply


def title(pick):
    return pick["articles"][0]["title"]


def titles(node, count=150, **options):
    return Counter(title(node.pick(**ONLY, **options)) for _ in range(count))


def tick(node, clock, seconds=10):
    clock.shift(seconds)
    advance_headline_tests()
    clock.shift(2)
    node.sync()


def play(node, clock, path, clicks, rounds=40):
    for _ in range(rounds):
        visit(node, [None] * 300, clicks, **ONLY)
        tick(node, clock)
        if (test := node.cms("GET", path).json)["status"] != "running":
            break
    return test


def test_the_best_headline_wins_and_stays_until_a_correction(desk, clock, rng):
    path = start(desk, "Dull", "Sharp")
    assert titles(desk).keys() == {ORIGINAL, "Dull", "Sharp"}
    rates = {ORIGINAL: 0.08, "Dull": 0.05, "Sharp": 0.4}
    test = play(desk, clock, path, lambda _, pick: rng.random() < rates[title(pick)])
    assert (test["status"], test["kept"]) == ("winner", 2)
    assert test["variants"][2]["low"] > 0
    assert titles(desk).keys() == {"Sharp"}
    assert desk.pick(**ONLY)["articles"][0]["variant"] == test["variants"][2]["id"]
    tick(desk, clock)
    assert AuditEntry.objects.filter(verb="headline_test_decided").count() == 1

    desk.put_article("a0", title="Corrected")
    desk.sync()
    assert titles(desk).keys() == {"Corrected"}
    test = call(desk, "GET", path)
    assert (test["status"], test["kept"]) == ("winner", 0)


def test_the_slots_goal_decides_so_clickbait_loses(desk, clock, rng):
    desk.put_slot(goal="engaged")
    path = start(desk, "Bait")
    for _ in range(30):
        for _ in range(300):
            pick = desk.pick(**ONLY)
            bait = title(pick) == "Bait"
            if rng.random() < (0.5 if bait else 0.3):
                desk.report(pick, "click")
                desk.report(pick, "read", seconds=3 if bait and rng.random() < 0.9 else 60)
            else:
                desk.report(pick)
        desk.sync()
        tick(desk, clock)
        if (test := call(desk, "GET", path))["status"] != "running":
            break
    assert (test["status"], test["kept"]) == ("winner", 0)


def test_without_a_winner_it_ends_on_time_with_the_original(desk, clock):
    path = start(desk, "Same", hours=1)
    assert play(desk, clock, path, lambda *_: False, rounds=2)["status"] == "running"
    tick(desk, clock, 3600)
    assert call(desk, "GET", path)["status"] == "no_difference"
    assert titles(desk).keys() == {ORIGINAL}


def test_an_unproven_lead_is_kept_and_called_likely(desk, clock):
    path, clicks = start(desk, "Ahead", hours=1), {ORIGINAL: iter([1] * 8), "Ahead": iter([1] * 20)}
    play(desk, clock, path, lambda _, pick: next(clicks[title(pick)], 0), rounds=1)
    tick(desk, clock, 3600)
    test = call(desk, "GET", path)
    assert (test["status"], test["kept"]) == ("likely", 1)
    assert "not proven" in test["text"]
    assert titles(desk).keys() == {"Ahead"}

    before = total_gain(desk.site)
    visit(desk, [None] * 100, lambda *_: True, **ONLY)
    lift = test["variants"][1]["lift"]
    assert total_gain(desk.site).estimate - before.estimate == pytest.approx(
        100 * lift / (1 + lift)
    )
    assert call(desk, "GET", path) == test

    asked = call(desk, "POST", f"{path}/stop?confirm=", {}, 409)
    assert asked["consequences"] == [f"This overrules the test's result: {test['text']}"]
    assert call(desk, "GET", path) == test
    overruled = call(desk, "POST", f"{path}/stop?confirm={asked['confirm']}", {})
    assert overruled["text"] == f"{test['text']} Stopped by an editor, who kept the original."
    assert test["text"] in AuditEntry.objects.get(verb="stop_headline_test").summary


@pytest.mark.parametrize("again", [["New"], ["Kept", "New"]])
def test_testing_again_keeps_the_winner(desk, clock, again):
    call(desk, "POST", f"{start(desk, 'Kept')}/stop", {"keep": 1})
    path = start(desk, *again, hours=1)
    assert titles(desk).keys() == {ORIGINAL, "Kept", "New"}
    tick(desk, clock, 3600)
    assert "“Kept” stays" in call(desk, "GET", path)["text"]
    assert titles(desk).keys() == {"Kept"}


def test_a_withdrawn_storys_test_waits(desk):
    path = start(desk, "B")
    call(desk, "DELETE", "articles/a0", status=204)
    assert call(desk, "GET", path)["status"] == "paused"
    found = [
        desk.cms("GET", "headline-tests", status=s).json["count"] for s in ("running", "paused")
    ]
    assert found == [0, 1]
    desk.cms("POST", "articles/a0/restore")
    assert call(desk, "GET", path)["status"] == "running"


def test_a_known_reader_keeps_their_variant_and_counts_once(desk, clock):
    path = start(desk, "B", "C")
    readers = [f"r{n}" for n in range(90)]
    first = [title(pick) for pick in visit(desk, readers, lambda *_: False, **ONLY)]
    clicks = iter([True] * 6)  # enough to shift the shares, too few to end the test
    visit(desk, [None] * 120, lambda _, pick: title(pick) == "B" and next(clicks, False), **ONLY)
    tick(desk, clock)
    before = call(desk, "GET", path)
    assert before["status"] == "running"
    assert max(variant["share"] for variant in before["variants"]) > 0.45
    assert [title(pick) for pick in visit(desk, readers, lambda *_: True, **ONLY)] == first
    assert call(desk, "GET", path) == before
    assert sum(variant["views"] for variant in before["variants"]) == 210
    call(desk, "POST", f"{path}/stop", {"keep": 2})
    assert {title(desk.pick(reader=reader, **ONLY)) for reader in readers} == {"C"}
    assert not FirstExposure.objects.exists()


def test_it_runs_in_every_slot_and_bucket_and_tests_images(desk):
    desk.put_slot("side", holdout=1)
    image = "https://news.example/b.jpg"
    call(desk, "POST", "headline-tests", {"article": "a0", "variants": [{"image_url": image}]}, 201)
    shown = [desk.pick("side")["articles"][0] for _ in range(60)]
    assert {(a["title"], a["image_url"] or "") for a in shown} == {
        (ORIGINAL, ""),
        (ORIGINAL, image),
    }
    desk.put_article("a0", image_url="https://news.example/corrected.jpg")
    desk.sync()
    assert "variant" not in desk.pick("side")["articles"][0]
    desk.site.delete()
    assert not HeadlineTest.objects.exists()


def test_a_correction_retires_the_variants_at_once_and_for_good(desk, clock):
    path = start(desk, "Wrong too")
    desk.put_article("a0", section="news", image_url="https://news.example/new.jpg")
    desk.sync()
    assert "Wrong too" in titles(desk)
    desk.put_article("a0", title="Corrected")
    desk.sync()
    assert titles(desk).keys() == {"Corrected"}
    assert call(desk, "GET", path)["status"] == "retired"
    call(desk, "POST", f"{path}/stop", {"keep": 1}, 409)
    tick(desk, clock)
    desk.put_article("a0")
    desk.sync()
    assert titles(desk).keys() == {ORIGINAL}
    assert start(desk, "Fresh") != path


def test_variants_join_and_leave_a_running_test(desk):
    path = start(desk, "Tpyo")
    assert start(desk, "Typo") == path
    call(desk, "DELETE", f"{path}/variants/1", status=204)
    assert titles(desk).keys() == {ORIGINAL, "Typo"}
    call(desk, "DELETE", f"{path}/variants/0", status=400)
    call(desk, "DELETE", f"{path}/variants/2", status=204)
    assert call(desk, "GET", path)["status"] == "stopped"
    assert titles(desk).keys() == {ORIGINAL}


def test_a_kept_variant_is_shown_for_a_month(desk, clock):
    call(desk, "POST", f"{start(desk, 'Kept')}/stop", {"keep": 1})
    tick(desk, clock, timedelta(days=29))
    assert titles(desk).keys() == {"Kept"}
    tick(desk, clock, timedelta(days=2))
    assert titles(desk).keys() == {ORIGINAL}


def test_bad_variants_are_refused(desk):
    for bad in ([], [""], [ORIGINAL], ["Twice", "Twice"], ["a\0"], list("abcdefghijk")):
        assert "variants" in start(desk, *bad, status=400)
    assert "variants" in start(desk, status=400, variants=[{"image_url": "javascript:x"}])
    assert "hours" in start(desk, "B", status=400, hours="nan")
    assert call(desk, "GET", "headline-tests")["count"] == 0
    start(desk, *"abcdefghij")
    assert "at most 10" in start(desk, "k", status=400)["variants"][0]


def test_another_site_sees_and_changes_nothing(desk):
    path, rival = start(desk, "Ours"), desk.another_site()
    rival.put_article("a0")
    desk.sync()
    assert titles(rival).keys() == {ORIGINAL}
    assert rival.cms("GET", "headline-tests").json["count"] == 0
    for method, tail in (("GET", ""), ("POST", "/stop"), ("DELETE", "/variants/1")):
        assert rival.cms(method, path + tail, {}).status == 404
