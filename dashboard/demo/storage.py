"""The demo's data directory: built once, then brought up to the present at each start."""

import gc
import hashlib
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import Max

from dashboard.demo import editor_script
from dashboard.demo.account import SLUG, Account, account_file
from dashboard.demo.history import DAY, travelling
from experiments.models import Pick
from newsroom.models import Site

LONGEST_GAP = 2 * DAY  # a longer one takes as long to simulate as a new demo
SHORTEST_GAP = 300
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


def prepare(origin: str, fresh: bool, progress: Progress) -> None:
    """Run this in a process of its own: it sets the clock, and loads large libraries."""
    gc.set_threshold(100_000)  # millions of short-lived tuples, and no cycles
    account, now = replace(Account.load(), origin=origin), int(time.time())
    last = 0 if fresh or account.schema != _schema() else _last_visit()

    def tracked(what: str, start: int) -> Callable[[float], None]:
        progress(what, 0)
        return lambda at: progress(what, (at - start) / (now - start))

    if now - last > LONGEST_GAP:
        start, account = now - editor_script.DAYS * DAY, Account(_schema(), now, origin)
        _empty()
        on_step = tracked("Simulating two weeks of a newsroom", start)
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        with travelling(account, start, now, on_step) as past:
            editor_script.EditorScript(past).play()
    elif now - last > SHORTEST_GAP:
        on_step = tracked("Simulating the time since the last run", last)
        with travelling(account, last + 1, now, on_step) as past:
            past.run_until(now)
    account.renew()
