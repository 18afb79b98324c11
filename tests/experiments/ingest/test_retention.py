import time
from contextlib import closing

import pytest
import time_machine
from django.db import connection, connections
from django.db.models import Sum

from experiments.ingest import partitions, retention
from experiments.ingest.partitions import DAY
from experiments.models import (
    Checkpoint,
    CountBatch,
    HealthCount,
    Pick,
    StoryDay,
    StoryHour,
    StoryMinute,
    StorySegmentDay,
    UnknownId,
)

NOW = int(time.time())


def click(node, days_ago, slot="top", **query):
    with time_machine.travel(NOW - days_ago * DAY):
        node.report(node.pick(slot, **query), "click")
        node.sync()


@pytest.fixture
def paper(node):
    node.put_article("a", published_at="2020-01-01T00:00:00Z")
    node.sync()
    return node


def test_raw_events_go_after_the_stated_days_and_rollups_stay(paper, settings, monkeypatch):
    monkeypatch.setattr(retention, "_ROWS_AT_ONCE", 1)
    settings.RETENTION_DAYS = 10
    for days_ago in (40, 12, 11, 10, 0):
        click(paper, days_ago)
    for _ in range(2):  # the second has nothing to do
        retention.expire(NOW)
        assert sorted((NOW - p.time + 60) // DAY for p in Pick.objects.all()) == [0, 10]
        assert StoryMinute.objects.count() == 2
        assert paper.stats(since="2021-01-01T00:00:00Z")["clicks"] == 5
    assert not HealthCount.objects.filter(time__lt=NOW - 7 * DAY).exists()
    if connection.vendor == "postgresql":
        assert min(partitions.existing()) == NOW // DAY - 10


def test_lessons_wait_for_a_checkpoint(paper):
    Checkpoint.objects.all().delete()
    for age in (2 * DAY, 7200):
        CountBatch.objects.create(time=NOW - age, body="{}")
    retention.expire(NOW)
    assert [NOW - batch.time for batch in CountBatch.objects.all()] == [7200]
    click(paper, 0)
    Checkpoint.objects.update(time=NOW)
    paper.builder.finish()
    retention.expire(NOW)
    assert not CountBatch.objects.filter(time__lt=NOW - 3600).exists()


def test_made_up_ids_expire_but_stay_in_the_totals(paper):
    for name, days_ago in (("junk", 40), ("junk2", 40), ("later-filed", 40), ("recent", 1)):
        click(paper, days_ago, candidates=name)
    paper.put_article("later-filed")
    retention.expire(NOW)
    assert list(UnknownId.objects.values_list("cms_id", flat=True)) == ["recent"]
    for model in (StoryHour, StoryDay, StorySegmentDay):
        clicks = dict(model.objects.values_list("article").annotate(Sum("clicks")))
        assert clicks == {"": 2, "later-filed": 1, "recent": 1}


@pytest.mark.django_db(transaction=True)
def test_expiry_gives_way_to_a_long_read():
    partitions.ensure([1])
    Pick.objects.create(time=DAY, page=1, slot_id=1, seen=1, clicked=0, muted=0, client=0)
    with closing(connections.create_connection("default")) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT * FROM experiments_pick")
        retention.expire(NOW)
        assert Pick.objects.exists() == (connection.vendor == "postgresql")
    retention.expire(NOW)
    assert not Pick.objects.exists()
