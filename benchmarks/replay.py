"""Time replay and export_log as commands, start-up included, on a simulated random log.

python -m benchmarks.replay [--rows N]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import django
import orjson

from experiments.engine.policies import make_policy
from experiments.engine.simulation.runner import Minute, run
from experiments.engine.simulation.scenario import Scenario
from experiments.engine.simulation.worlds import World

DAYS = 4


def timed(*arguments: str) -> dict:
    start, before = time.perf_counter(), os.times()
    command = [sys.executable, "-m", "newsroom", *arguments, "--json"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    label = " ".join(Path(word).name for word in arguments)
    processor = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"{label:40}{time.perf_counter() - start:6.1f} s ({processor:.1f} s of CPU)", flush=True)
    return json.loads(output)


def fill_database(scenario: Scenario) -> None:
    from datetime import UTC, datetime

    from django.core.management import call_command
    from django.db import transaction

    from experiments.core.bulk import upsert
    from experiments.core.served import Reason
    from experiments.models import CandidateSet, Phase, Pick
    from experiments.slots.actions import put_slot
    from newsroom.actions.base import OPERATOR
    from newsroom.actions.sites import create_site
    from newsroom.models import Article

    call_command("migrate", verbosity=0)
    site, _ = create_site(OPERATOR, "Benchmark", origins=["https://news.example"])
    slot, _ = put_slot(OPERATOR, site, "top", policy="random", holdout=0)
    phase = Phase.objects.get(slot=slot)
    start = int(time.time()) - DAYS * 86400
    Article.objects.bulk_create(
        Article(
            site=site, cms_id=name, section=section, published_at=datetime.fromtimestamp(at, UTC)
        )
        for name, section, at in zip(
            scenario.ids, scenario.sections, start + scenario.published * 60, strict=True
        )
    )

    def store(minute: Minute) -> None:
        names, now = [story.id for story in minute.pool], int(minute.time)
        digest = int(names[0][1:])
        listed = [slot.pk, digest, orjson.dumps(names).decode(), False, now]
        upsert(
            CandidateSet, ["slot_id", "digest"], [listed], put=["articles", "offered", "last_used"]
        )
        rows, pages = [], len(minute.segments)
        for page, segment in enumerate(minute.segments.tolist()):
            shown = [[names[minute.shown[page, 0]], 1 / len(names), Reason.RANDOM]]
            served = [phase.pk, phase.ranges[0][0], segment, segment, 0, digest, shown]
            key = [now + page * 60 // pages, page, slot.pk]
            clicked = 2 * int(minute.clicked[page, 0])
            rows.append([*key, 0, orjson.dumps(served).decode(), 3, clicked, 0, "", 0])
        columns = ["reader", "served", "seen", "clicked", "muted", "extra", "client"]
        upsert(Pick, ["time", "page", "slot_id"], rows, put=columns)

    with transaction.atomic():
        run(scenario, make_policy("random"), start=start, watch=store)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    world = World(views_per_day=rows / DAYS, days=DAYS, warmup_hours=0, pool=20, segments=11)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(ABOVEFOLD_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="newsroom.settings")
        django.setup()
        fill_database(world.scenario())
        files = [f"{folder}/log.csv", f"{folder}/log.parquet"]
        for file in files:
            timed("export_log", file)
        for policy in ("latest", "ucb", "auto"):
            for source in ([], files[:1], files[1:]):
                found = timed("replay", *source, "--policy", policy)
            informed = f"{found['informed']['value']:.4f}" if found["informed"] else "-"
            truth = run(world.scenario(), make_policy(policy)).ctr
            print(
                f"  {found['rows']:,} rows: {found['ctr']:.4f} ({found['low']:.4f} to "
                f"{found['high']:.4f}); informed: {informed}; "
                f"simulated with all the traffic: {truth:.4f}"
            )


if __name__ == "__main__":
    main()
