import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import time_machine

from experiments.core.served import Served
from experiments.engine.segmentation.segment_table import Members
from experiments.models import Pick, Reading, Segment, Segmentation, SegmentVersion
from experiments.privacy.erasure import erase_reader
from experiments.privacy.export import export_reader
from experiments.segments import lookup, publishing, schedule, tasks
from experiments.segments.lookup import node_tables
from experiments.segments.reader_retention import expire_readers
from experiments.tasks import SCHEDULE
from newsroom.actions.base import CMS
from tests.harness.api import eventually
from tests.harness.segments_world import READERS, looked_up


def test_a_pick_carries_the_slots_segment_without_a_query(node, trained, django_assert_num_queries):
    trained.segment("--variant", "section:Sport", "--segments", 2)
    node.put_slot(segmentation="section:Sport", holdout=0)
    node.sync()
    fan = READERS[trained.groups.tolist().index(3)]
    with django_assert_num_queries(0):
        pick = node.pick(reader=fan)
    node.report(pick, "click")
    node.sync()
    served = Served.parse(Pick.objects.get().served)
    assert [served.general_segment] == looked_up(node.site, [fan]) != [0]
    assert [served.segment] == looked_up(node.site, [fan], "section:Sport") != [0]
    reading = Reading.objects.get(
        reader=node.site.reader_hash(fan), article=pick["articles"][0]["id"]
    )
    assert reading.time > time.time() - 60


def test_names_and_numbers_carry_over_to_other_themes(trained):
    before = looked_up(trained.site)
    Segment.objects.filter(number=before[0]).update(name="Fans")
    result = trained.segment("--seed", 5, "--themes", 9)
    assert np.mean(np.equal(before, looked_up(trained.site))) > 0.95
    assert [s["number"] for s in result["segments"] if s["name"] == "Fans"] == before[:1]
    assert SegmentVersion.objects.count() == 1


def test_names_come_back_after_a_spell_with_fewer_segments(trained):
    for segment in Segment.objects.all():
        Segment.objects.filter(pk=segment.pk).update(name=f"Name {segment.number}")
    before = looked_up(trained.site)
    trained.segment("--segments", 2)
    result = trained.segment("--segments", 4, "--seed", 5)
    assert [s["name"] for s in result["segments"]] == [f"Name {n}" for n in range(1, 5)]
    assert np.mean(np.equal(before, looked_up(trained.site))) > 0.95


def test_a_failed_run_leaves_the_old_version_serving(trained, monkeypatch):
    before = looked_up(trained.site)

    def fail(*args, **kwargs):
        raise RuntimeError

    monkeypatch.setattr(SegmentVersion, "delete", fail)  # late in the final transaction
    with pytest.raises(RuntimeError):
        trained.segment("--segments", 2)
    assert looked_up(trained.site) == before
    assert (
        Segment.objects.filter(retired_at=None).count() == Segmentation.objects.get().segments == 4
    )
    assert SegmentVersion.objects.count() == 1
    assert "RuntimeError" in Segmentation.objects.get().problem


def test_another_node_gets_the_table_and_another_site_does_not(node, trained, settings, tmp_path):
    here, rival = looked_up(trained.site), node.another_site()
    settings.DATA_DIR = tmp_path / "second"
    assert looked_up(trained.site) == here
    assert node_tables(rival.site.pk) == {}


@pytest.mark.django_db(transaction=True)
@pytest.mark.slow
def test_a_large_table_is_copied_in_the_background_while_the_old_one_serves(trained, monkeypatch):
    monkeypatch.setattr(lookup, "GRACE_SECONDS", 0)
    old = node_tables(trained.site.pk)
    trained.segment()
    monkeypatch.setattr(lookup, "INLINE_READERS", 0)
    assert "general" in node_tables(trained.site.pk)
    eventually(lambda: not lookup._copying)
    assert node_tables(trained.site.pk) != old
    assert len(list(trained.folder.glob("segments/*/*.table"))) == 1
    assert 0 not in looked_up(trained.site)


def test_an_erased_reader_leaves_the_tables_and_a_run_under_way(node, trained):
    site, reader = trained.site, trained.site.reader_hash("r0")
    node.cms("PUT", "readers/r0/attributes", {"age": 30})
    export = export_reader(site, "r0")
    assert export["history"] and export["attributes"] == {"age": 30}
    assert [export["segments"]["general"]] == looked_up(site, ["r0"])
    with publishing.draft_version(Segmentation.objects.get()) as draft:
        erase_reader(CMS, site, "r0")
        assert looked_up(site).count(0) == 1
        loaded = Members(np.array([reader, site.reader_hash("r1")]), np.uint8([1, 1]))
        publishing.publish(draft, [loaded], {1: {"signature": {}}}, {})
    assert not any(export_reader(site, "r0").values())
    assert looked_up(site, ["r1"]) != [0]
    assert list(SegmentVersion.objects.values_list("erased", "readers")) == [([], 1)]


def test_a_slow_run_does_not_replace_a_later_one(trained):
    with publishing.draft_version(Segmentation.objects.get()) as slow:
        later = trained.segment()["version"]
        publishing.publish(slow, [], {}, {})
    assert SegmentVersion.objects.get().pk == later


@pytest.mark.slow
def test_the_task_trains_what_slots_name_once_a_night(node, trained):
    def versions():
        tasks.train_due()
        return dict(SegmentVersion.objects.values_list("segmentation__key", "pk"))

    node.put_slot(segmentation="hot")
    night = schedule.last_night(node.site) + timedelta(days=1, minutes=1)
    with time_machine.travel(night):
        first = versions()
        assert set(first) == {"general", "hot"}
        assert first["general"] != trained.result["version"]
    with time_machine.travel(night + timedelta(hours=23)):
        assert versions() == first
    assert Segment.objects.filter(segmentation__key="general", retired_at=None).count() == 4
    names = [name for name in SCHEDULE if name.startswith("experiments.tasks.segments.")]
    assert len(names) == 3 and all(tasks.app.tasks[name].slow for name in names)


def test_a_site_without_readers_is_told_why(node):
    tasks.train_due()
    assert "no reading history yet" in node.cms("GET", "segmentations/general").json["problem"]


def test_history_expires_after_three_months(imported):
    total = Reading.objects.count()
    with time_machine.travel(datetime.now(UTC) + timedelta(days=85)):
        expire_readers(imported.site)
    assert 0.3 * total < Reading.objects.count() < 0.7 * total
