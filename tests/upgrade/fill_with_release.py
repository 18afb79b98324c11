"""Fills a data directory with one of everything, and writes a backup and a list of facts.

    python fill_with_release.py OUTPUT_FOLDER

It runs on the released code, not on this checkout, so the imports are the release's.
"""

import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import django
import pytest

django.setup()

from django.core.management import call_command, get_commands  # noqa: E402
from drf_spectacular.generators import SchemaGenerator  # noqa: E402
from experiments.events import spool, tallies  # noqa: E402
from experiments.node.metrics import Collector  # noqa: E402

from experiments.models import Lesson  # noqa: E402
from newsroom.celery import AppScheduler, app  # noqa: E402
from tests.segments.conftest import World, run  # noqa: E402
from tests.support.node import Node  # noqa: E402

READ_BACK = [
    *("articles/a0", "articles/withdrawn", "slots", "slots/pinned/pins", "rules", "audit"),
    *("experiments", "segmentations/general/themes", "readers/r0"),
]


def call(node, method, path, body=None):
    reply = node.cms(method, path, body)
    assert reply.status < 300, (path, reply.body)
    return reply.json if reply.body else None


def show(node, slot, article, views, clicks):
    kinds = ["click"] * clicks + ["view"] * (views - clicks)
    events = [
        {"type": kind, "token": node.pick(slot, candidates=article)["token"], "article": article}
        for kind in kinds
    ]
    assert node.events(*events).json["accepted"] == views


def add_controls(node):
    for article in ("withdrawn", "blocked", "headline"):
        node.put_article(article)
    call(node, "DELETE", "articles/withdrawn")
    call(node, "POST", "rules", {"kind": "block", "article": "blocked"})
    node.put_slot("pinned", policy="editorial", holdout=0, size=4)
    call(node, "POST", "slots/pinned/pins", {"article": "a2"})


def start_tests(node):
    node.put_slot("tested", holdout=0)
    buckets = [
        {"name": "old", "policy": "editorial", "control": True},
        {"name": "new", "policy": "random"},
    ]
    body = {"slot": "tested", "name": "Old or new", "buckets": buckets}
    experiment = call(node, "POST", "experiments", body)["id"]
    call(node, "POST", f"experiments/{experiment}/start")
    body = {"article": "headline", "variants": [{"title": "Another headline"}]}
    headline_test = call(node, "POST", "headline-tests", body)["id"]
    node.sync()
    show(node, "tested", "a0", 60, 6)
    show(node, "tested", "headline", 20, 2)
    node.sync()
    return {"experiment": experiment, "headline_test": headline_test}


def learn(node):
    """The rollups favour a0, the checkpoints a1, and the checkpoints with the unread counts a2."""
    policies = ("auto", "thompson")
    slots = [f"{policy}-{kind}" for policy in policies for kind in ("checkpoint", "unread")]
    for slot in slots:
        node.put_slot(slot, policy=slot.partition("-")[0], holdout=0, segmentation="")
    node.sync()
    for slot in slots:
        show(node, slot, "a0", 400, 400)
    node.drain.finish()
    Lesson.objects.all().delete()
    for slot in slots:
        for article, views, clicks in (("a0", 100, 1), ("a1", 100, 25), ("a2", 30, 1)):
            show(node, slot, article, views, clicks)
    node.sync()
    node.publisher.finish()
    for policy in policies:
        show(node, f"{policy}-unread", "a2", 250, 150)
    node.drain.finish()


def fill_spool(node):
    """One file, of which the drain has stored only the first part."""
    fallback = {"type": "fallback", "slot": "top", "cause": "late"}
    show(node, "top", "a0", 5, 2)
    node.events(fallback)
    tallies.flush()
    node.drain.finish()

    show(node, "top", "a0", 7, 3)
    node.events(fallback, fallback)
    node.pick(candidates="a1,only-in-the-spool")
    query = {"key": node.public_key, "article": "a1", "reader": "spooled"}
    visit = node.request("GET", "/api/v1/visits", query=query).json
    assert node.events({"type": "read", "seconds": 30, **visit}).json["accepted"] == 1
    tallies.flush()
    [file] = spool.directory().glob("*.spool")
    lines = file.read_bytes()[node.drain.offsets[file.name] :].splitlines()
    assert {entry[0] for line in lines if line for entry in spool.decode(line)} == {1, 2, 3, 4}


def write_beat_schedule():
    """The slow queue's heartbeat is overdue. A new schedule would wait a minute for it."""
    scheduler = AppScheduler(app, schedule_filename=app.conf.beat_schedule_filename)
    entry = scheduler.schedule["experiments.tasks.pulses.slow_pulse"]
    entry.last_run_at = datetime.now(UTC) - timedelta(hours=1)
    scheduler.close()


def public_names():
    app.loader.import_default_modules()
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    ours = ("newsroom", "experiments", "dashboard")
    return {
        "tasks": [name for name in app.tasks if not name.startswith("celery.")],
        "routes": [f"{method} {path}" for path in paths for method in paths[path]],
        "commands": [name for name, package in get_commands().items() if package in ours],
        "metrics": [metric.name for metric in Collector().collect()],
    }


def main(output):
    call_command("migrate", verbosity=0)
    with pytest.MonkeyPatch.context() as patch, Node.running(patch) as node:
        world = World(node.site, output)
        run("import_history", world.history)
        world.segment()
        node.put_articles(3)
        node.put_slot(policy="editorial", holdout=0)
        add_controls(node)
        facts = start_tests(node)
        learn(node)
        fill_spool(node)
        call(node, "POST", "click-clusters", {})
        write_beat_schedule()
        facts |= {
            "public_key": node.public_key,
            "secret_key": node.secret_key,
            "unreported_pick": node.pick(candidates="a2"),
            "segments": call(node, "GET", "segmentations/general")["segments"],
            "replies": {path: call(node, "GET", path) for path in READ_BACK},
            "names": public_names(),
        }
        run("backup", output / "backup.zip")
    (output / "facts.json").write_text(json.dumps(facts))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
