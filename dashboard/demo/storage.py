"""The demo's data directory: built once, then brought up to the present at each start."""

import hashlib
import shutil
import time
from collections.abc import Callable
from importlib.resources import files

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import Max

from dashboard.demo import diary, stories
from dashboard.demo.account import Account, account_file
from dashboard.demo.history import DAY, travelling
from experiments.models import Pick
from newsroom.actions.articles import upsert_articles
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site
from newsroom.models import Site

LONGEST_GAP = 3 * DAY  # after a longer pause, little of the old two weeks would be in view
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
    if not Site.objects.filter(slug="demo").exists():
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
    account, now = Account.load(), int(time.time())
    last = 0 if fresh or account.schema != _schema() else _last_visit()

    def tracked(what: str, start: int) -> Callable[[float], None]:
        progress(what, 0)
        return lambda at: progress(what, (at - start) / (now - start))

    if now - last > LONGEST_GAP:
        start, account = now - diary.DAYS * DAY, Account(_schema())
        on_step = tracked("Simulating two weeks of a newsroom", start)
        _empty()
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        with travelling(lambda: diary.found_site(origin), origin, start, now, on_step) as past:
            diary.Diary(past).play()
    elif now - last > SHORTEST_GAP:
        on_step = tracked("Simulating the time since the last run", last)
        with travelling(lambda: Site.objects.get(slug="demo"), origin, last + 1, now, on_step):
            pass
    site = Site.objects.get(slug="demo")
    _move_to(site, origin)
    account.renew(site)


def _move_to(site: Site, origin: str) -> None:
    origins = [origin, origin.replace("127.0.0.1", "localhost")]
    if site.origins[:2] != origins:
        configure_site(OPERATOR, site, origins=origins)
    moved = site.articles.filter(url__contains="/demo/articles/").exclude(
        url__startswith=f"{origin}/"
    )
    rows = [
        {"id": cms_id, "url": stories.address(cms_id, origin)}
        for cms_id in moved.values_list("cms_id", flat=True)
    ]
    upsert_articles(OPERATOR, site, rows)
