"""How long every dashboard page takes at 10 million events in 30 days, and at ten times that.

    python -m benchmarks.pages [--postgres | --cpu] [--runs 5]

The site is the demo's, with its experiments, segments and pins, and a fourth slot, a large archive
and the events on top. A time is the median of whole requests through Django, with nothing cached.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

EVENTS = 10_000_000
LIMIT_MS = 300
HTMX = {"HX-Request": "true", "HX-Trigger": "boards"}


def build(now: int) -> Any:
    from django.core.management import call_command

    from benchmarks.page_volume import DAY, add_articles
    from dashboard.demo import editor_script
    from dashboard.demo.account import Account
    from dashboard.demo.history import travelling
    from experiments.slots.actions import put_slot
    from newsroom.actions.base import OPERATOR
    from newsroom.actions.sites import configure_site
    from newsroom.models import Site

    call_command("migrate", verbosity=0)
    account = Account("", now, "http://localhost")
    with travelling(account, now - editor_script.DAYS * DAY, now, lambda at: None) as past:
        editor_script.EditorScript(past).play()
    site = Site.objects.get()
    # Far from UTC, where a local day cuts the daily sums in half: the slowest case.
    configure_site(OPERATOR, site, time_zone="Australia/Sydney")
    put_slot(OPERATOR, site, "latest", size=8, pool_size=30)
    add_articles(site, now)
    return site


def measure(site: Any, runs: int, clock: Callable[[], float]) -> dict[str, float]:
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client

    from experiments.learning.snapshot_builder import SnapshotBuilder
    from experiments.serving import snapshot
    from tests.harness.crawling import crawl

    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have
    SnapshotBuilder().step(force=True)
    snapshot.refresh()
    client = Client(HTTP_HOST="localhost")
    client.force_login(User.objects.get_or_create(username="bench", is_superuser=True)[0])
    pages, _ = crawl(lambda address: client.get(address).text)
    base = f"/sites/{site.slug}/"
    pages |= {
        "desk, renewal": "/",
        "desk, one slot": "/?slot=latest",
        "performance, today": f"{base}performance/?range=today",
        "performance, 30 days": f"{base}performance/?range=30",
        "performance, 30 days, CSV": f"{base}performance/?range=30&csv=stories",
        "history, largest slot": f"{base}history/?slot=latest",
        "articles, search": f"{base}articles/?q=storm+union",
        "articles, search without a match": f"{base}articles/?q=zeppelin",
        "article, long shown": f"{base}articles/{site.articles.get(cms_id='v40').pk}/",
    }
    times = {}
    for name, address in pages.items():
        taken = []
        for _ in range(runs):
            started = clock()
            response = client.get(
                address, follow=True, headers=HTMX if name == "desk, renewal" else {}
            )
            taken.append(1000 * (clock() - started))
            assert response.status_code == 200, (address, response.status_code)
        times[name] = statistics.median(taken)
    return times


def run(runs: int, clock: Callable[[], float]) -> bool:
    import django

    django.setup()
    from benchmarks.page_volume import add_events
    from experiments.models import StoryHour

    now = int(time.time())
    site = build(now)
    results = []
    for seed, events in enumerate((EVENTS, 9 * EVENTS)):
        add_events(site, events, now, seed)
        print(f"{StoryHour.objects.count():,} hourly rows by story", file=sys.stderr)
        results.append(measure(site, runs, clock))
    usual, tenfold = results
    print(f"{'page':36}{'10M, ms':>10}{'100M, ms':>10}")
    for name in sorted(usual, key=lambda name: -usual[name]):
        print(f"{name:36}{usual[name]:10.0f}{tenfold[name]:10.0f}")
    return max(usual.values()) < LIMIT_MS and max(tenfold.values()) < 2 * LIMIT_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--postgres", action="store_true", help="On a server of its own.")
    either.add_argument("--cpu", action="store_true", help="Processor time, for a busy machine.")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = ""
        if options.postgres:
            from tests.harness.services import Postgres

            directory.chmod(0o755)
            server = Postgres(directory)
            stack.callback(server.stop)
            server.start()
            database = server.url
        os.environ.update(
            DJANGO_SETTINGS_MODULE="newsroom.settings",
            ABOVEFOLD_DATA_DIR=str(directory / "data"),
            DATABASE_URL=database,
            REDIS_URL="",
        )
        if not run(options.runs, time.process_time if options.cpu else time.perf_counter):
            sys.exit(f"A page took over {LIMIT_MS} ms, or over twice that at ten times the events.")


if __name__ == "__main__":
    main()
