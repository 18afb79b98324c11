import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from kombu import Connection
from kombu.exceptions import OperationalError

from newsroom.embedded_broker import Transport
from tests.harness.api import eventually
from tests.harness.server import Server
from tests.harness.services import Service

pytestmark = pytest.mark.once

WORKER = """
import sys
from pathlib import Path
from newsroom.celery import app

@app.task(name="note")
def note(number):
    with open(sys.argv[1], "a") as file:
        file.write(f"{number}\\n")

app.start(["--quiet", "worker", "-Qquick", "-Pthreads", "-c4"])
"""
WRITER = """
from concurrent.futures import ThreadPoolExecutor
from newsroom.celery import app

app.amqp.queues
list(ThreadPoolExecutor(8).map(lambda n: app.send_task("note", [n]), range(200)))
"""


@pytest.fixture
def folder(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    (tmp_path / "broker").mkdir()
    return tmp_path / "broker"


def send(*bodies, **options):
    with Connection(**options or {"transport": Transport}) as connection:
        for body in bodies:
            connection.Producer().publish({"body": body}, routing_key="quick")


def receive():
    with Connection(transport=Transport) as connection:
        messages = iter(lambda: connection.default_channel.basic_get("quick", no_ack=True), None)
        return [message.payload["body"] for message in messages]


def test_a_message_cut_at_any_byte_costs_no_other(folder):
    send("first")
    whole = next(folder.iterdir()).read_bytes()
    damaged = [whole[:length] for length in range(0, len(whole), 7)]
    for number, content in enumerate([*damaged, b"\0" * 99, b"\xff", b"null", b"{}", b"[]"]):
        (folder / f"{number}_x.quick.msg").write_bytes(content)
    send("second")
    assert receive() == ["first", "second"]
    assert not list(folder.iterdir())


def test_messages_of_kombus_transport_go_first(folder):
    send("new")
    send("old", transport="filesystem", transport_options={"data_folder_out": str(folder)})
    assert receive() == ["old", "new"]


def test_a_full_disk_refuses_new_tasks_and_gives_out_the_waiting_ones(folder, monkeypatch):
    send("waiting")
    seen = []

    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[:50])
        seen.extend(receive())
        assert path.exists()
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OperationalError, match="No space"):
        patch.setattr(Path, "write_bytes", write_half)
        send("refused")
    assert (seen, list(folder.iterdir())) == (["waiting"], [])


def test_each_message_goes_to_one_reader(folder):
    send(*range(100))
    with ThreadPoolExecutor(4) as threads:
        shares = [threads.submit(receive) for _ in range(4)]
    assert sorted(body for share in shares for body in share.result()) == list(range(100))


def test_a_worker_gives_back_what_it_has_not_begun_and_clears_old_drafts(folder):
    send("held")
    for name in ("old", "fresh"):
        (folder / f"{name}.draft").touch()
    os.utime(folder / "old.draft", (0, 0))
    with Connection(transport=Transport) as connection:
        assert connection.SimpleQueue("quick").get_nowait()
    assert receive() == ["held"]
    assert [path.name for path in folder.iterdir()] == ["fresh.draft"]


@pytest.mark.slow
def test_a_real_worker_runs_every_task_once_among_damaged_files(folder, tmp_path):
    (folder / "control").mkdir()
    for name in ("1_x.quick.msg", "control/quick.exchange", "control/.exchange"):
        (folder / name).touch()
    done, log = tmp_path / "done", tmp_path / "log"
    done.touch()
    environment = Server(tmp_path, DATABASE_URL="", REDIS_URL="").environment
    worker, writer = (
        Service(log, [sys.executable, "-c", code, done], env=environment)
        for code in (WORKER, WRITER)
    )
    try:
        worker.start()
        writer.start()
        eventually(lambda: len(done.read_text().split()) >= 200 or not worker.pids(), 60)
        assert sorted(map(int, done.read_text().split())) == list(range(200)), log.read_text()
    finally:
        worker.kill()
        writer.kill()
