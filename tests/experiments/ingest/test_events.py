import json
import random
import time

import pytest
import time_machine
from django.db.models import Sum

from experiments.core import spool
from experiments.models import AudienceHour, HealthCount, Pick, Reading, StoryHour, UnknownId
from newsroom import limits
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import rotate_signing_key


@pytest.fixture
def pick(node):
    node.put_articles(6)
    node.put_slot(size=2, policy="latest", holdout=0, goal="engaged")
    node.sync()
    return node.pick()


def event(pick, kind="view", article="a0", **fields):
    return {"type": kind, "token": pick["token"], "article": article, **fields}


def totals(model, *names, **filters):
    return tuple(model.objects.filter(**filters).aggregate(*map(Sum, names)).values())


def health_count(name, **filters):
    return totals(HealthCount, "count", name=name, **filters)[0]


def test_a_click_implies_its_view_and_page_and_needs_no_query(
    node, pick, django_assert_num_queries
):
    body = json.dumps({"events": [event(pick, "click", "a1")]}).encode()
    with django_assert_num_queries(0):
        reply = node.request(
            "POST", "/api/v1/events", body, {"key": node.public_key}, {"Content-Type": "text/plain"}
        )
    assert (reply.status, reply.json) == (202, {"accepted": 1, "rejected": {"bad_token": 0}})
    node.sync()
    assert totals(AudienceHour, "pages", "views", "clicks") == (1, 1, 1)
    assert StoryHour.objects.get().position == 2


@pytest.mark.parametrize("seed", range(5))
def test_order_repeats_batches_and_restarts_change_no_count(node, pick, seed):
    draw = random.Random(seed)
    events = 2 * [
        *(event(pick, "page"), event(pick), event(pick, "click"), event(pick, article="a1")),
        *(event(pick, "read", seconds=5), event(pick, "read", seconds=20)),
        {"type": "read", "ref": f"{pick['ref']}.1", "seconds": 40},
        event(pick, "read", "a1", seconds=99),  # never clicked, so never counted
        event(pick, "outside", "/weather"),
    ]
    draw.shuffle(events)
    while events:
        size = draw.randint(1, 3)
        batch, events = events[:size], events[size:]
        assert node.events(*batch).json["accepted"] == len(batch)
        draw.choice([node.sync, node.restart, lambda: None])()
    node.sync()
    names = ("pages", "views", "clicks", "reads", "engaged", "seconds", "reward", "page_clicks")
    assert totals(AudienceHour, *names) == (1, 2, 1, 1, 1, 40, 1, 2)
    assert Pick.objects.count() == 1 and health_count("duplicate") > 0


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_whole_page_clicks_reach_every_slot_of_the_page(node, pick, order):
    node.put_slot("more")
    node.sync()
    top, more = node.picks("top", "more").json["slots"].values()
    steps = [lambda: node.report(top, "page"), lambda: node.report(more, "click")]
    for index in order:
        steps[index]()
        node.sync()
    assert totals(AudienceHour, "pages", "clicks", "page_clicks", slot_id=node.slot.pk) == (1, 0, 1)


def test_each_refusal_has_a_named_counted_reason(node, pick):
    rival = node.another_site()
    rival.put_articles(1)
    node.sync()
    token = pick["token"]
    forged = token[:30] + ("A" if token[30] != "A" else "B") + token[31:]
    reply = node.events(
        event(pick),
        event({"token": forged}),
        event(rival.pick()),
        event({"token": pick["ref"]}, "click"),
        event(pick, article="a5"),
        event(pick, "read", seconds=-1),
    )
    assert reply.status == 202 and reply.json["accepted"] == 1
    assert reply.json["rejected"] == {"bad_token": 3, "not_in_pick": 1, "malformed": 1}
    assert list(reply.json["errors"]) == ["events[5].seconds"]
    with time_machine.travel(time.time() + limits.TOKEN_SECONDS + 1):
        assert node.events(event(pick, "click")).json["rejected"]["expired"] == 1
    node.sync()
    assert (
        health_count("refused", detail="bad_token"),
        health_count("refused", detail="expired"),
    ) == (3, 1)
    assert (node.stats()["views"], node.stats()["clicks"], rival.stats()["views"]) == (1, 0, 0)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (b"", "body"),
        (b"\xff", "body"),
        (b"[" * 100_000, "body"),
        (b'{"events": [{"type": "read", "seconds": NaN}]}', "body"),
        ([], "events"),
        ({"events": {}}, "events"),
        ({"events": [7]}, "events[0].type"),
        ({"events": [{"type": ["view"]}]}, "events[0].type"),
        ({"events": [{"type": "view"}]}, "events[0].token"),
        ({"events": [{"type": "read", "ref": "x.99", "seconds": 1}]}, "events[0].ref"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_malformed_input_names_the_field(node, body, field):
    reply = node.request("POST", "/api/v1/events", body, {"key": node.public_key})
    assert (reply.status, list(reply.json)) == (400, [field])


def test_tokens_outlive_a_rotation_of_the_signing_key(node, pick):
    rotate_signing_key(OPERATOR, node.site)
    node.sync()
    node.report(pick)
    node.report(node.pick())


def test_pinned_views_count_for_the_story_but_for_no_bucket(node, pick):
    node.cms("POST", "slots/top/pins", {"article": "a4"})
    node.sync()
    pinned = node.pick()
    node.report(pinned, "click")
    node.report(pinned, "view", position=2)
    node.sync()
    stats = node.stats()
    assert (stats["views"], stats["clicks"], stats["pinned_clicks"]) == (2, 1, 1)
    assert stats["buckets"] == [{"name": "latest", "views": 1, "clicks": 0}]


def test_stats_cover_exactly_the_period_asked_for(node, pick):
    start = time.time() // 3600 * 3600 + 3600
    for minute in (10, 50, 70, 130, 170):
        with time_machine.travel(start + minute * 60):
            node.report(node.pick())
            node.sync()

    def views(since, until):
        times = [time.strftime("%FT%TZ", time.gmtime(start + m * 60)) for m in (since, until)]
        return node.stats(since=times[0], until=times[1])["views"]

    assert [views(0, 180), views(30, 150), views(55, 65), views(45, 55)] == [5, 3, 0, 1]
    with time_machine.travel(start + 86400 + 3630):
        assert node.stats()["views"] == 3


def test_history_holds_only_consenting_readers_and_only_their_hashes(node, pick):
    node.report(pick, "click")
    node.report(node.pick(reader="reader-1"), "click")
    visit = node.visit(reader="reader-1", url="https://news.example/a3").json
    assert node.events({"type": "read", "token": visit["token"], "seconds": 3}).json["accepted"]
    assert b"reader-1" not in b"".join(path.read_bytes() for path in spool.directory().iterdir())
    node.sync()
    reader = node.site.reader_hash("reader-1")
    assert set(Reading.objects.values_list("reader", "article")) == {(reader, "a0"), (reader, "a3")}


def test_one_token_from_many_clients_is_noticed(node, pick):
    for n in range(20):
        node.events(event(pick, "page"), headers={"address": f"127.0.1.{n}"})
    node.sync()
    assert health_count("replayed") >= 15


def test_unknown_ids_past_the_cap_count_under_no_name(node, monkeypatch):
    monkeypatch.setattr(limits, "UNKNOWN_IDS", 3)
    for n in range(5):
        node.report(node.pick(candidates=f"made-up-{n}"))
    node.sync()
    assert UnknownId.objects.count() == 3
    assert node.stats()["views"] == 5 and node.stats()["articles"][0]["id"] == ""


def test_a_bad_record_never_blocks_the_drain(node, pick):
    node.report(pick)
    (spool.directory() / "0-bad.spool").write_bytes(
        spool.encode([(1, "x")]) + spool.encode([(99,)])
    )
    (spool.directory() / "0-torn.spool").write_bytes(spool.encode([(3, 1)])[:-4])
    node.report(pick, "click")
    node.sync()
    assert (node.stats()["clicks"], health_count("damaged")) == (1, 3)
    assert len((spool.directory() / "set-aside.txt").read_bytes().splitlines()) == 2


def test_an_event_that_cannot_be_kept_gets_503(node, pick, monkeypatch):
    def full(entries):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(spool.writer, "append", full)
    assert node.events(event(pick)).status == 503
