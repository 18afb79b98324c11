import sqlite3
import struct
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection

from experiments.core import spool
from experiments.models import Erasure, Heartbeat, Reading
from experiments.privacy import scrubbing
from experiments.tasks import SCHEDULE

pytestmark = [
    pytest.mark.django_db(transaction=True),  # a checkpoint cannot run in a transaction
    pytest.mark.slow,
]


@pytest.fixture
def files(node, tmp_path):
    """files(*readers) names those that hold a reader's hash, in any encoding, or attribute."""

    def holding(*readers):
        hashes = [node.site.reader_hash(reader) for reader in readers]
        traces = [f"diocese of {reader}.".encode() for reader in readers]
        traces += [
            x for h in hashes for x in (b"%d" % h, *(struct.pack(f, h) for f in ("<q", ">q")))
        ]
        paths = [path for path in tmp_path.rglob("*") if path.is_file()]
        if connection.vendor == "sqlite":
            database = Path(connection.settings_dict["NAME"])
            paths += database.parent.glob(f"{database.name}*")
        return {path.name for path in paths if any(map(contents(path).__contains__, traces))}

    return holding


def contents(path):
    # In another process: closing the database's file would drop this one's locks on it.
    return subprocess.run(["cat", path], capture_output=True, check=True).stdout


@pytest.fixture
def known(desk, monkeypatch):
    monkeypatch.setattr("experiments.serving.reader_history.ROWS", 64)  # a short file
    desk.put_slot(remember_readers=True)
    desk.sync()
    desk.report(desk.pick(reader="ada"), "click")
    assert desk.cms("PUT", "readers/ada/attributes", {"home": "diocese of ada."}).status < 300
    spool.writer.sync(close=True)
    desk.sync()
    return desk


def test_no_file_keeps_an_erased_reader(known, files):
    set_aside = spool.directory() / "set-aside.txt"
    set_aside.write_bytes(b"[1,%d]\n[1,7]\n" % known.site.reader_hash("ada"))
    assert files("ada") >= {"readers", "set-aside.txt"}
    known.cms("DELETE", "readers/ada")
    assert not any(name.endswith("-wal") for name in files("ada"))
    known.sync()
    assert "experiments.privacy.scrub" in SCHEDULE
    scrubbing.scrub()
    assert files("ada") == set()
    assert set_aside.read_bytes() == b"[1,7]\n"


def test_the_releases_erasures_still_keep_late_events_out(known):
    pick = known.pick(reader="grace")
    Erasure.objects.create(reader=known.site.reader_hash("grace"), time=int(time.time()))
    known.report(pick, "click")
    known.sync()
    assert not any(known.cms("GET", "readers/grace").json.values())


def test_a_long_query_delays_the_scrub_but_not_the_erasure(known, files, monkeypatch):
    if connection.vendor != "sqlite":
        return
    monkeypatch.setattr(scrubbing, "LOG_WAIT_MS", 1)
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM newsroom_site").fetchall()
        assert known.cms("DELETE", "readers/ada").status == 204
        scrubbing.scrub()
        assert files("ada")
        assert not Heartbeat.objects.filter(name="scrub").exists()
        other.rollback()
        scrubbing.scrub()
        assert files("ada") == set()


def test_copies_from_before_secure_delete_go_too(known, files):
    if connection.vendor != "sqlite":
        return
    reader = known.site.reader_hash("ada")
    with connection.cursor() as cursor:
        assert cursor.execute("PRAGMA secure_delete").fetchone() == (1,)
        cursor.execute("PRAGMA secure_delete=OFF")
        Reading.objects.bulk_create(
            Reading(site_id=0, reader=reader, article=n, time=0) for n in range(2000)
        )
        Reading.objects.filter(site_id=0).delete()
        cursor.execute("PRAGMA secure_delete=ON")
    known.cms("DELETE", "readers/ada")
    scrubbing.scrub()
    assert files("ada") == set()
