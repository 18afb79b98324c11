"""Time every REST endpoint, command and Celery task, at the usual size and at ten times that.

    python -m benchmarks.sweep [--postgres] [--only REGEX]

A request's time is the median of three through the deployed application, each rolled back. A
command or task runs once, in this process. It prints a Markdown table, slowest first in each kind.
"""

import argparse
import contextlib
import io
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

Times = dict[tuple[str, str], tuple[float, float]]  # by kind and name: seconds, and this CPU's

COMMANDS = [
    "setup",
    "login_link m0",
    "import_articles {}/articles.csv",
    "import_history {}/history.csv",
    "import_attributes {}/attributes.csv",
    "segment",
    "cluster_clicks",
    "analyse {}/counts.csv",
    "backtest --visits {}/visits.csv --articles {}/archive.csv",
    "backtest --impressions {}/impressions.csv --articles {}/archive.csv",
    "simulate --scenario {}/scenario.json --policy auto",
    "export_log {}/log.parquet",
    "replay --slot more --policy ucb",
    "tune --slot more --seeds 1 --workers 1",
    "backup {}/backup.zip",
    "restore {}/backup.zip --replace",
]
UNSIZED = {"demo"}  # it brings its own data
TIMED_APART = {"serve", "remove_site"}


@contextlib.contextmanager
def _rolled_back() -> Iterator[None]:
    from django.db import transaction

    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def _seconds(job: Callable[[], Any]) -> tuple[float, float]:
    started, used = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - started, time.process_time() - used


def _requests(node: Any, ids: dict[str, int]) -> Iterator[tuple[str, Callable[[], None]]]:
    from tests.harness.furnished_site import ENDPOINTS

    def call(method: str, path: str, body: Any = None) -> None:
        reply = node.cms(method, path, body)
        assert reply.status < 300, (method, path, reply.body)

    for template, bodies in ENDPOINTS.values():
        for method, body in bodies.items():
            name = f"{method} {template.partition('?')[0]}"
            yield name, partial(call, method, template.format(**ids), body)
    pages = node.site.articles.count() // len(node.cms("GET", "articles").json["results"])
    last = f"articles?page={pages}"
    yield "GET articles, the last page", partial(call, "GET", last)
    yield (
        "GET slots/top/stats, 60 days",
        partial(call, "GET", "slots/top/stats?since=2020-01-01T00:00:00Z"),
    )
    yield "GET picks", partial(call, "GET", "picks?slot=top&slot=more&reader=r1")
    yield "GET visits", partial(call, "GET", "visits?article=v1&reader=r1")
    page = {"type": "page", "token": node.pick()["token"]}
    yield "POST events", partial(call, "POST", "events", {"events": [page]})
    sale = {"type": "conversion", "name": "subscription", "reader": "r1"}
    yield "POST events, a conversion", partial(call, "POST", "events", {"events": [sale]})


def _tasks(node: Any, ids: dict[str, int]) -> Iterator[tuple[str, Callable[[], None]]]:
    from experiments.models import Segmentation, TextFit
    from newsroom.celery import app

    arguments = {
        "measure_perplexity": [Segmentation.objects.get(key="general").pk],
        "cluster_clicks": [node.site.pk],
        "run_study": [ids["study"]],
        "notify": [node.site.pk],
        "poll_feed": [ids["feed"]],
        "check_site_addresses": [node.site.pk],
    }
    app.loader.import_default_modules()
    for name, task in sorted(app.tasks.items()):
        if not name.startswith("celery."):
            short = name.rpartition(".")[2]
            if short == "fit_texts":  # `embed_articles` has just made the draft
                arguments[short] = [TextFit.objects.values_list("pk", flat=True).first() or 0]
            yield short, partial(task.run, *arguments.get(short, []))


def _build(folder: Path, scale: int) -> tuple[Any, dict[str, int], str]:
    import pytest
    from celery import Task
    from django.core.management import call_command

    from benchmarks import sweep_site
    from benchmarks.sweep_neighbours import neighbours
    from tests.harness.furnished_site import furnish
    from tests.harness.node import Node

    call_command("migrate", verbosity=0)
    patches = pytest.MonkeyPatch()
    patches.setattr(Task, "apply_async", lambda *args, **kwargs: None)  # each is timed by itself
    node = _OPEN.enter_context(Node.running(patches))
    sweep_site.add_archive(node, scale)
    ids = furnish(node, "Sweep")
    sweep_site.add_traffic(node, scale)
    sweep_site.write_files(folder, scale)
    front = _OPEN.enter_context(neighbours(node, folder, scale, ids["feed"], patches))
    return node, ids, front


_OPEN = contextlib.ExitStack()  # until all is measured


def measure(folder: Path, scale: int, only: str) -> Times:
    import django

    django.setup()
    from django.core.management import call_command, get_commands
    from django.db import connection

    from benchmarks.sweep_neighbours import browser_calls
    from experiments.models import Segment
    from newsroom.models import Feed
    from tests.harness.server import Server

    ours = {
        name
        for name, app in get_commands().items()
        if app in ("newsroom", "experiments", "dashboard")
    }
    assert ours == {line.split()[0] for line in COMMANDS} | UNSIZED | TIMED_APART, "a new command"
    node, ids, front = _build(folder, scale)
    times: Times = {}
    quiet = {"stdout": io.StringIO(), "stderr": io.StringIO()}

    def note(kind: str, name: str, seconds: tuple[float, float]) -> None:
        times[kind, name] = seconds
        print(f"{scale}x {kind} {name}: {seconds[0]:.3f} s, CPU {seconds[1]:.3f}", file=sys.stderr)

    def analyse_tables() -> None:
        if connection.vendor == "postgresql":
            connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have

    analyse_tables()
    for line in COMMANDS:
        words = line.replace("{}", str(folder)).split()
        name = " ".join(words[: 2 if words[0] == "backtest" else 1])
        if re.search(only, name) or name in ("import_history", "segment"):  # the rest read these
            note("command", name, _seconds(partial(call_command, *words, **quiet)))
    analyse_tables()
    Segment.objects.filter(number=1).update(retired_at=None)  # the one that a request renames
    node.restart()
    requests = {"REST": dict(_requests(node, ids)), "browser": browser_calls(node, front, scale)}
    for kind, calls in requests.items():
        for name in filter(partial(re.search, only), calls):
            runs = []
            for _ in range(3):
                with _rolled_back():
                    runs.append(_seconds(calls[name]))
            note(kind, name, statistics.median_low(runs))
    for name, task in _tasks(node, ids):
        if re.search(only, name):
            note("task", name, _seconds(task))
    if re.search(only, "serve"):
        Feed.objects.update(active=False)
        server = Server(folder / "data", workers=1, DATABASE_URL=os.environ["DATABASE_URL"])
        try:
            note("command", "serve, until healthy", _seconds(server.start))
        finally:
            server.stop()
    if re.search(only, "remove_site"):
        remove = partial(call_command, "remove_site", site=node.site.slug, yes=True, **quiet)
        note("command", "remove_site", _seconds(remove))
    _OPEN.close()
    return times


def _at_scale(scale: int, postgres: bool, only: str) -> Times:
    """In a process of its own, since Django reads its settings once."""
    from concurrent.futures import ProcessPoolExecutor

    from tests.harness.services import Postgres

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="abovefold-")))
        os.environ.update(
            DJANGO_SETTINGS_MODULE="newsroom.settings",
            ABOVEFOLD_DATA_DIR=str(folder / "data"),
            ABOVEFOLD_ALLOW_PRIVATE_URLS="true",
            DATABASE_URL="",
            REDIS_URL="",
        )
        if postgres:
            folder.chmod(0o711)
            server = Postgres(folder)
            stack.callback(server.stop)
            server.start()
            os.environ["DATABASE_URL"] = server.url
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(measure, folder, scale, only).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="On a server of its own.")
    parser.add_argument("--only", default="", help="Time only the names that match.")
    options = parser.parse_args()
    usual, tenfold = (_at_scale(scale, options.postgres, options.only) for scale in (1, 10))
    print("| Kind | Name | Usual, ms | Ten times, ms |\n|---|---|--:|--:|")
    for kind, name in sorted(usual, key=lambda key: (key[0], -tenfold[key][0])):
        cells = (f"{1000 * times[kind, name][0]:,.1f}" for times in (usual, tenfold))
        print(f"| {kind} | `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
