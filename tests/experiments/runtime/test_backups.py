import json
import math
import os
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connection, models

from experiments.ingest import partitions
from experiments.models import CountBatch
from experiments.runtime import backup_tables, backups
from experiments.runtime.supervisor import lock_data_directory
from newsroom.models import Article, Site
from tests.harness.api import eventually
from tests.harness.server import Server

MODELS = apps.get_models(include_auto_created=True)
AWKWARD = [
    (models.BooleanField, True),
    (models.BinaryField, b"\x00\xff\\x"),
    (models.DateTimeField, datetime(2026, 3, 29, 1, 2, 3, 456789, UTC)),
    (models.DateField, date(2024, 2, 29)),
    (models.FloatField, -math.inf),
    (models.GenericIPAddressField, "2001:db8::1"),
    (models.JSONField, {"a": [None, 2**62 + 1, 0.1, "'\"\\\n😀"]}),
    (models.BigIntegerField, 2**53 + 1),
    (models.IntegerField, 7),
    (models.CharField | models.TextField, "'%s\\\n😀é"),
]


def make_row(model, made):
    """One row of any model, with a value in each column that careless handling would change."""
    if model not in made:
        values = {}
        for field in model._meta.concrete_fields:
            if field.is_relation:
                values[field.name] = None if field.null else make_row(field.related_model, made)
            elif field is not model._meta.auto_field:
                value = next(value for kind, value in AWKWARD if isinstance(field, kind))
                values[field.name] = value[: field.max_length] if field.max_length else value
        if "time" in values and model.__name__ == "Pick":
            partitions.ensure([values["time"] // partitions.DAY])
        made[model] = model._base_manager.bulk_create([model(**values)])[0]
    return made[model]


def everything():
    return {
        model: sorted(
            repr([bytes(v) if isinstance(v, memoryview) else v for v in row])
            for row in model._base_manager.values_list(
                *(f.attname for f in backup_tables.fields(model))
            )
        )
        for model in MODELS
    }


@pytest.fixture
def backup(node, tmp_path):
    node.put_articles(2)
    call_command("backup", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def rewritten(path, change):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as new:
        for name, content in members.items():
            new.writestr(name, content)


def test_every_model_comes_back_as_it_was(db, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    made = {}
    for model in MODELS:
        make_row(model, made)
    before = everything()
    assert all(before.values())
    call_command("backup", tmp_path / "all.zip")
    Article.objects.update(title="Changed")
    CountBatch.objects.create(time=1, body="{}")
    call_command("restore", tmp_path / "all.zip", replace=True)
    assert everything() == before
    assert (tmp_path / "all.zip").stat().st_mode & 0o077 == 0


def test_nothing_is_overwritten_unasked_or_under_a_running_node(backup):
    with pytest.raises(CommandError, match="--replace"):
        call_command("backup", backup)
    with pytest.raises(CommandError, match="--replace"):
        call_command("restore", backup)
    lock = lock_data_directory()
    with pytest.raises(CommandError, match="Stop `abovefold serve`"):
        call_command("restore", backup, replace=True)
    os.close(lock)
    with pytest.raises(CommandError, match="Cannot write"):
        call_command("backup", backup.parent / "missing" / "b.zip")


def from_the_future(members):
    manifest = json.loads(members[backups.MANIFEST])
    manifest["migrations"].append(["newsroom", "9999_later"])
    members[backups.MANIFEST] = json.dumps(manifest)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "Cannot read"),
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "damaged"),
        (lambda path: rewritten(path, lambda m: m.pop(backups.MANIFEST)), "not written by"),
        (lambda path: rewritten(path, lambda m: m.update({"newsroom_slot.jsonl": ""})), "lacks"),
        (lambda path: rewritten(path, from_the_future), "newer release"),
    ],
)
def test_a_bad_backup_is_named_and_changes_nothing(backup, spoil, message):
    spoil(backup)
    Site.objects.update(name="Renamed since")
    before = everything()
    with pytest.raises(CommandError, match=message):
        call_command("restore", backup, replace=True)
    assert everything() == before


def test_a_text_that_only_sqlite_holds_is_not_cut_short(backup):
    def lengthen(members):
        rows = members["newsroom_article.jsonl"]
        members["newsroom_article.jsonl"] = rows.replace(b"Story a0", b"x" * 1001)

    rewritten(backup, lengthen)
    if connection.vendor == "postgresql":
        with pytest.raises(CommandError, match=r"Article\.title holds a text of over 1000"):
            call_command("restore", backup, replace=True)
    else:
        call_command("restore", backup, replace=True)
        assert len(Article.objects.get(cms_id="a0").title) == 1001


@pytest.mark.once
def test_a_live_installation_moves_from_sqlite_to_postgresql(tmp_path, own_postgres):
    file = tmp_path / "move.zip"
    with Server(tmp_path, workers=1, DATABASE_URL="", REDIS_URL="") as server:
        server.put_articles(5, section="Łódź")
        server.cms("DELETE", "articles/a0")
        eventually(lambda: server.shown() not in ([], ["a0"]))
        picks = [server.pick(reader=f"r{n}") for n in range(40)]
        for pick in picks[:30]:
            server.report(pick, "click")
        assert json.loads(server.run("backup", file, "--json").stdout)["rows"] > 5  # while serving
        articles = server.cms("GET", "articles").json
        server.stop()
        with closing(sqlite3.connect(tmp_path / "abovefold.sqlite3")) as sqlite, sqlite:
            (last_lesson,) = sqlite.execute("SELECT max(id) FROM experiments_lesson").fetchone()
            sqlite.execute("DELETE FROM experiments_lesson")  # as expiry does after a quiet hour
        server.run("backup", file, "--replace")

        server.environment["DATABASE_URL"] = own_postgres.url
        server.run("restore", file)
        server.start()
        assert server.cms("GET", "articles").json == articles
        assert server.stats()["clicks"] == 30
        for pick in picks:  # tokens from before the move still count, and only once
            server.report(pick, "click")
        eventually(lambda: server.stats()["clicks"] == 40)
        server.put_article("after")
        # Checkpoints would ignore count batches whose ids began again at 1.
        assert own_postgres.query("SELECT min(id) FROM experiments_lesson")[0][0] > last_lesson
