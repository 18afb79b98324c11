"""How long every dashboard page takes on 10 million raw events, and on a year of rollups.

    python -m benchmarks.pages [--postgres | --cpu] [--runs 5]

The site is the demo's, with its experiments, segments and pins, and a sixth slot, a large archive
and simulated events on top. A time is the median of whole requests through Django.
"""

import argparse
import gc
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import time_machine

EVENTS = 10_000_000
MONTH_MS, YEAR_MS = 100, 300
ORIGIN = "http://localhost"
FIVE_SLOTS = "slot=top&slot=more&slot=spotlight&slot=section-top&slot=latest"


def build(now: int) -> Any:
    from django.core.management import call_command

    from benchmarks.page_events import store_events
    from benchmarks.page_volume import DAY, add_articles
    from dashboard.demo import editor_script
    from dashboard.demo.account import Account
    from dashboard.demo.history import travelling
    from experiments.segments.schedule import train_due
    from experiments.slots.actions import put_slot
    from newsroom.actions.base import OPERATOR
    from newsroom.actions.sites import configure_site
    from newsroom.models import Site

    call_command("migrate", verbosity=0)
    account = Account("", now, ORIGIN)
    with travelling(account, now - editor_script.DAYS * DAY, now, lambda at: None) as past:
        editor_script.EditorScript(past).play()
    train_due()
    site = Site.objects.get()
    # Far from UTC, where a local day cuts the daily sums in half: the slowest case.
    configure_site(OPERATOR, site, time_zone="Australia/Sydney")
    put_slot(OPERATOR, site, "latest", size=8, pool_size=30)
    add_articles(site, now)
    store_events(site, EVENTS, now)
    return site


def page_calls(site: Any, year: bool) -> dict[str, Callable[[], object]]:
    """By the page's name."""
    from django.contrib.auth.models import User
    from django.template.loader import render_to_string
    from django.test import Client
    from django.utils import timezone

    from dashboard.mail import reports
    from dashboard.overlay import passes
    from experiments.learning.snapshot_builder import SnapshotBuilder
    from experiments.serving import snapshot
    from tests.harness.crawling import crawl

    SnapshotBuilder().step(force=True)
    snapshot.refresh()
    client = Client(HTTP_HOST="localhost")
    client.force_login(User.objects.get_or_create(username="bench", is_superuser=True)[0])

    def ask(method: Callable[..., Any], address: str, **options: Any) -> None:
        status = method(address, follow=True, **options).status_code
        assert status == 200, (address, status)

    def mail(kind: str) -> None:
        content = reports.report(site, kind, today)
        for form in ("txt", "html"):
            render_to_string(f"mail/message.{form}", content)

    pages, _ = crawl(lambda address: client.get(address).text)
    base, today = f"/sites/{site.slug}/", timezone.localdate(timezone=site.zone)
    pages |= {
        "desk, one slot": "/?slot=latest",
        "performance, today": f"{base}performance/?range=today",
        "performance, 30 days": f"{base}performance/?range=30",
        "performance, 30 days, CSV": f"{base}performance/?range=30&csv=stories",
        "conversions, 30 days": f"{base}performance/conversions/?range=30",
        "history, largest slot": f"{base}history/?slot=latest",
        "articles, search": f"{base}articles/?q=storm+union",
        "articles, search without a match": f"{base}articles/?q=zeppelin",
        "article, long shown": f"{base}articles/{site.articles.get(cms_id='v40').pk}/",
    }
    if year:
        first = today - timedelta(364)
        pages["performance, 365 days"] = f"{base}performance/?first={first}&last={today}"
    signed_in: Any = client  # it has a session, as a request does
    overlay = {
        "pass": passes.issue(signed_in, site, ORIGIN, "n"),
        "nonce": "n",
        "query": FIVE_SLOTS,
    }
    return {
        **{name: partial(ask, client.get, address) for name, address in pages.items()},
        **{
            name: partial(ask, client.get, base, headers={"HX-Request": "true", "HX-Trigger": part})
            for name, part in (("desk, renewal", "boards"), ("desk, charts", "charts"))
        },
        "overlay, five slots": partial(ask, client.post, "/overlay/figures", data=overlay),
        **{f"{kind} report": partial(mail, kind) for kind in reports.DAYS},
    }


def measure(site: Any, year: bool, runs: int, clock: Callable[[], float]) -> dict[str, float]:
    from django.db import connection

    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have
    times, calls = {}, page_calls(site, year)
    gc.freeze()  # as a web worker does
    for name, call in calls.items():
        taken = []
        for _ in range(runs):
            started = clock()
            call()
            taken.append(1000 * (clock() - started))
        times[name] = statistics.median(taken)
    return times


def run(runs: int, clock: Callable[[], float]) -> bool:
    import django

    django.setup()
    from benchmarks.page_events import repeat_for_a_year
    from experiments.models import Pick, StoryHour

    now = int(time.time())
    site = build(now)
    print(f"{Pick.objects.count():,} picks in the raw record", file=sys.stderr)
    with time_machine.travel(now):  # the last minutes must have their events
        month = measure(site, False, runs, clock)
    repeat_for_a_year(now)
    print(f"{StoryHour.objects.count():,} hourly rows by story in the year", file=sys.stderr)
    with time_machine.travel(now):
        year = measure(site, True, runs, clock)
    print(f"{'page':36}{'month, ms':>10}{'year, ms':>10}")
    for name in sorted(year, key=lambda name: -year[name]):
        in_month = f"{month[name]:.0f}" if name in month else ""
        print(f"{name:36}{in_month:>10}{year[name]:10.0f}")
    return max(month.values()) < MONTH_MS and max(year.values()) < YEAR_MS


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
            sys.exit(f"A page took over {MONTH_MS} ms on the month, or {YEAR_MS} ms on the year.")


if __name__ == "__main__":
    main()
