import json
import random
import sys
import time
from datetime import timedelta

import pytest
import time_machine

from experiments.segments.tasks import expire_and_recluster
from newsroom.beat import AppScheduler
from newsroom.celery import app
from tests.harness.api import eventually
from tests.harness.server import Server
from tests.harness.services import Service

pytestmark = pytest.mark.once

NIGHTLY = expire_and_recluster.name
GARBAGE = random.Random(1).randbytes(500)


def start(folder):
    return AppScheduler(app, schedule_filename=str(folder / "beat-schedule"))


def due(scheduler):
    return {task for task, entry in scheduler.schedule.items() if entry.is_due().is_due}


def test_only_a_night_that_was_missed_is_made_up_for(tmp_path):
    with time_machine.travel("2030-01-01T12:00:00Z", tick=False) as clock:
        first = start(tmp_path)
        assert not due(first)
        first.close()
        clock.shift(timedelta(hours=1))
        assert NIGHTLY not in due(start(tmp_path))
        clock.shift(timedelta(hours=20))
        assert NIGHTLY in due(start(tmp_path))


def test_a_clock_that_was_ahead_does_not_pause_the_schedule(tmp_path):
    with time_machine.travel(time.time() + 365 * 86400):
        start(tmp_path).close()
    scheduler = start(tmp_path)
    with time_machine.travel(time.time() + 86401):
        assert due(scheduler) == set(scheduler.schedule)


@pytest.mark.parametrize("suffix", [".json", ".dat", ".dir", ".bak", ".db", ""])
@pytest.mark.parametrize(
    "content", [b"", b'{"a": 17', b"[]", GARBAGE], ids=["empty", "cut", "list", "garbage"]
)
def test_a_damaged_file_runs_each_task_once(tmp_path, suffix, content):
    (tmp_path / f"beat-schedule{suffix}").write_bytes(content)
    scheduler = start(tmp_path)
    assert NIGHTLY in due(scheduler) == set(scheduler.schedule)
    scheduler.reserve(scheduler.schedule[NIGHTLY])
    scheduler.close()
    assert NIGHTLY not in due(start(tmp_path))


@pytest.mark.parametrize("sent", ["yesterday", None, float("nan"), -1e99])
def test_a_time_that_is_none_counts_as_overdue(tmp_path, sent):
    (tmp_path / "beat-schedule.json").write_text(json.dumps({NIGHTLY: sent}))
    assert NIGHTLY in due(start(tmp_path))


def test_a_file_that_cannot_be_written_stops_nothing(tmp_path, caplog):
    (tmp_path / "beat-schedule.json").mkdir()
    start(tmp_path).close()
    assert "cannot save" in caplog.text


@pytest.mark.slow
def test_celery_beat_sends_tasks_with_every_file_emptied(tmp_path):
    for suffix in ("json", "dat", "bak"):
        (tmp_path / f"beat-schedule.{suffix}").touch()
    (tmp_path / "beat-schedule.dir").write_text("'entries', (0, 900)\n")
    command = [sys.executable, "-m", "celery", "-A", "newsroom.celery", "beat"]
    environment = Server(tmp_path, DATABASE_URL="", REDIS_URL="").environment
    beat = Service(tmp_path / "log", command, env=environment)
    beat.start()
    try:
        eventually(lambda: list(tmp_path.glob("broker/*.slow.msg")) or not beat.pids(), 60)
        assert beat.pids(), beat.log.read_text()
    finally:
        beat.kill()
