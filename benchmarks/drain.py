"""The drain's rate, and the bytes that it stores, on simulated events.

Follows DATABASE_URL, in a database of its own.
"""

import argparse
import os
import random
import tempfile
import time

import django
import orjson

from tests.harness.server import Server

SHAPES = {
    # name: positions, share of known readers, whether each event arrives in a call of its own
    "one view a page": (1, 0.0, True),
    "five positions, a third consenting": (5, 0.33, False),
    "the same, each event sent alone": (5, 0.33, True),
}
PAGES_A_SECOND = 2000


def write_spool(slot, phase, shape, pages, draw):
    """Returns the number of events, as a snippet would have sent them."""
    from experiments.core import spool
    from experiments.core.spool_entries import PickEntry

    size, known, apart = shape
    buckets = list(phase.shares())
    now, events, late = int(time.time()), 0, []
    for number in range(pages):
        reader = draw.randrange(1, 10**6) * 0x9E3779B97F4A7 % 2**63 if draw.random() < known else 0
        segment = reader % 11
        first = int(draw.expovariate(0.4)) % 20
        shown = [(f"article-{100000 + first + p}", 0.734375, 0) for p in range(size)]
        bucket = buckets[draw.random() < 0.9]
        served = orjson.dumps((phase.pk, bucket, segment, segment, draw.randrange(3), 2**47, shown))
        head = (slot.site_id, draw.getrandbits(32), 7)
        moment = now - (pages - number) // PAGES_A_SECOND
        pick = (*head, moment, draw.getrandbits(63), slot.pk, reader, served.decode())
        views = [1 | 1 << p for p in range(1, size + 1)]
        for seen in views if apart else [2 ** (size + 1) - 1]:
            spool.writer.append([PickEntry(*pick, seen, 0, 0)])
        events += size
        for position in range(1, size + 1):
            if draw.random() < 0.05:
                late.append(PickEntry(*pick, 1 | 1 << position, 1 << position, 0))
                late.append(PickEntry(*pick, 1, 0, ({str(position): 42.0}, [])))
                events += 2
        if number % 10_000 == 9_999 or number == pages - 1:  # clicks follow their views
            for entry in late:
                spool.writer.append([entry])
            late = []
    spool.writer.sync(close=True)
    return events


def database_bytes():
    from django.db import connection

    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_database_size(current_database())")
        else:
            cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return cursor.fetchone()[0]


def measure(pages, rounds):
    from django.db import connection
    from django.db.models import Sum

    from experiments.ingest.drain import Drain
    from experiments.models import Phase, StoryHour
    from experiments.slots.actions import put_slot
    from newsroom.actions.articles import upsert_articles
    from newsroom.actions.base import OPERATOR
    from newsroom.models import Site

    site = Site.objects.get()
    upsert_articles(
        OPERATOR, site, [{"id": f"article-{100000 + n}", "title": "T"} for n in range(30)]
    )
    drain, draw = Drain(), random.Random(0)
    print(f"{connection.vendor}, {pages:,} page views a round")
    for number, (name, shape) in enumerate(SHAPES.items()):
        slot, _ = put_slot(OPERATOR, site, f"slot-{number}", size=shape[0])
        for _ in range(rounds):
            events = write_spool(slot, Phase.objects.get(slot=slot), shape, pages, draw)
            size, started = database_bytes(), time.perf_counter()
            drain.finish()
            seconds, grown = time.perf_counter() - started, database_bytes() - size
            print(
                f"{name:36} {events / seconds:8,.0f} events/s {pages / seconds:7,.0f} pages/s "
                f"{grown / events:4.0f} bytes an event {grown / pages:4.0f} a page",
                flush=True,
            )
        counted = StoryHour.objects.filter(slot_id=slot.pk).aggregate(views=Sum("views"))["views"]
        assert counted == rounds * pages * shape[0]
    connection.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        server = Server(directory, ABOVEFOLD_RATE_LIMIT="")
        try:
            server.setup()
            os.environ |= {**server.environment, "DJANGO_SETTINGS_MODULE": "newsroom.settings"}
            django.setup()
            measure(options.pages, options.rounds)
        finally:
            server.close()


if __name__ == "__main__":
    main()
