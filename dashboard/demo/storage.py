"""The demo's data directory: built once, then brought up to the present at each start."""

import gc
import hashlib
import multiprocessing
import shutil
import signal
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files

import numpy as np
from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Max

from dashboard.demo import audience
from dashboard.demo.account import SLUG, Account, account_file
from dashboard.demo.history import DAY, travelling
from experiments.models import Pick
from experiments.runtime.process_guards import exit_with_parent
from experiments.segments.tasks import train_due
from newsroom.models import Site

LONGEST_GAP = 2 * DAY  # a longer one takes as long to simulate as a new demo
SHORTEST_GAP = 300
START_SECONDS = 3  # that the node takes
KEPT = ("serve.lock", "secret")

Progress = Callable[[str, float], None]


def _schema() -> str:
    """Another version's demo is rebuilt, not migrated."""
    digest = hashlib.sha256()
    for app in ("newsroom", "experiments", "dashboard"):
        for file in sorted((files(app) / "migrations").iterdir(), key=lambda file: file.name):
            if file.name.endswith(".py"):
                digest.update(file.read_bytes())
    return digest.hexdigest()


def _last_visit() -> int:
    if not Site.objects.filter(slug=SLUG).exists():
        return 0
    return Pick.objects.aggregate(last=Max("time"))["last"] or 0


def _empty() -> None:
    """Only a directory that the demo has marked as its own, or one that holds nothing yet."""
    names = {path.name for path in settings.DATA_DIR.iterdir()} - {*KEPT, "broker"}
    strange = any(not name.startswith("abovefold.sqlite3") for name in names)
    if not account_file().exists() and (strange or connection.introspection.table_names()):
        raise CommandError(
            f"{settings.DATA_DIR} holds data that is not the demo's. "
            "Set ABOVEFOLD_DATA_DIR to another directory."
        )
    connection.close()
    Account().save()
    for path in settings.DATA_DIR.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name not in KEPT and path != account_file():
            path.unlink()


def _make_tables() -> None:
    """Straight from the models, in a fraction of the time that their migrations take."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    migrations = MigrationLoader(None).graph.nodes
    settings.MIGRATION_MODULES = {app.label: None for app in apps.get_app_configs()}
    call_command("migrate", run_syncdb=True, verbosity=0, interactive=False, skip_checks=True)
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    applied = recorder.Migration
    applied.objects.bulk_create(applied(app=app, name=name) for app, name in migrations)


def _play_two_weeks(account: Account, progress: Progress) -> None:
    what = "Simulating two weeks of a newsroom"
    progress(what, 0)
    migrating = multiprocessing.get_context("fork").Process(target=_make_tables, daemon=True)
    migrating.start()
    from dashboard.demo.editor_script import DAYS, EditorScript  # which takes about as long

    migrating.join()
    if migrating.exitcode:
        raise CommandError("The demo's database could not be made.")
    with connection.cursor() as cursor:  # one long transaction, which is best kept in memory
        cursor.execute("PRAGMA cache_size = -200000")
        cursor.execute("PRAGMA temp_store = MEMORY")
    start, end = account.opened - DAYS * DAY, account.opened
    with travelling(account, start, end, _tracked(what, account, start, end, progress)) as past:
        EditorScript(past).play()
    # The segments are two weeks old. The node renews them once it is up, as it does each night.
    train_due.apply_async(countdown=START_SECONDS)


def _tracked(
    what: str, account: Account, start: int, end: int, progress: Progress
) -> Callable[[float], None]:
    """By page views, which are what takes the time."""
    moments = np.linspace(start, end, 1000)
    pages = np.cumsum([audience.pages_a_minute(at, account.opened) for at in moments])
    return lambda at: progress(what, float(np.interp(at, moments, pages / pages[-1])))


def prepare(origin: str, fresh: bool, progress: Progress) -> None:
    """Run this in a process of its own: it sets the clock, and loads large libraries."""
    gc.set_threshold(1_000_000)  # millions of short-lived tuples, and few cycles
    account, now = replace(Account.load(), origin=origin), int(time.time())
    last = 0 if fresh or account.schema != _schema() else _last_visit()

    if now - last > LONGEST_GAP:
        account = Account(_schema(), now, origin)
        _empty()
        _play_two_weeks(account, progress)
    elif now - last > SHORTEST_GAP:
        on_step = _tracked("Simulating the time since the last run", account, last, now, progress)
        with travelling(account, last + 1, now, on_step) as past:
            past.run_until(now)
    account.renew()
