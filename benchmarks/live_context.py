"""A "read next" box through HTTP on several workers, beside `backtest` on the same visits.

python -m benchmarks.live_context [--workers 4] [--visits 30000] [--rate 200] [--globo FOLDER]

Each visit's article is settled beforehand, and counts as a click if the box on the page before it
offered that. The visits are simulated unless they are Globo's. They are played at `--rate` a
second, and `backtest` gets them with the times at which they were played. Its second half counts.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.real_logs import SIZE, globo_visits, iso, most_read_hits, read, write
from tests.harness.archive import archive
from tests.harness.server import Server

READERS, CONSENTING, REGIONS = 1500, 0.6, 3
ROUND = 50  # visits whose events go in one call
COLUMNS = "time article previous source region device reader"


def simulated_visits(count, rng):
    """Readers like one section, regions like some stories, and each story has a sequel."""
    stories = archive(per_section=10)
    ids, sections = [s[0] for s in stories], np.array([s[1] for s in stories])
    appeal, sequel = rng.lognormal(0, 0.5, len(ids)), rng.permutation(len(ids))
    local = np.where(rng.random((REGIONS, len(ids))) < 0.15, 3, 1)
    likes, lives = rng.choice(sections, READERS), rng.integers(REGIONS, size=READERS)
    visits, best = [], []
    while len(visits) < count:
        reader, page = rng.integers(READERS), None
        name = f"reader{reader}" if reader < CONSENTING * READERS else ""
        for _ in range(4):
            odds = appeal * local[lives[reader]] * np.where(sections == likes[reader], 6, 1)
            if page is not None:
                odds[sequel[page]] *= 8
                odds[page] = 0
            article = rng.choice(len(ids), p=odds / odds.sum())
            previous, source = ("", "direct") if page is None else (ids[page], "internal")
            visits.append((0, ids[article], previous, source, f"r{lives[reader]}", "", name))
            best.append(article in (-odds).argsort()[:SIZE])
            page = article
    order = rng.permutation(len(stories))
    return visits[:count], [(ids[n], stories[n][2][:80], sections[n]) for n in order], best[:count]


def play_round(server, visits):
    """Each visit's time, and whether it was offered."""
    events, played = [], []
    for _, article, previous, source, region, _, reader in visits:
        who, labels = {"reader": reader} if reader else {}, {"source": source, "region": region}
        offered = []
        if previous:
            pick = server.pick(page=previous, **labels, **who)
            offered = [story["id"] for story in pick["articles"]]
            events += [
                {
                    "type": "click" if name == article else "view",
                    "token": pick["token"],
                    "article": name,
                }
                for name in offered
            ]
        events.append({"type": "visit", "article": article, "previous": previous, **labels})
        if reader:
            token = server.visit(article=article, **who).json["token"]
            events.append({"type": "read", "token": token, "seconds": 30})
        played.append((time.time(), article in offered))
    assert server.events(*events).json["accepted"] == len(events)
    return played


def play(server, visits, known, options):
    """An article that is not known beforehand is published a second before its first visit."""
    start, rounds = time.monotonic(), []
    with ThreadPoolExecutor(2 * options.workers) as threads:
        for first in range(0, len(visits), ROUND):
            time.sleep(max(start + first / options.rate - time.monotonic(), 0))
            for _, article, *_ in visits[first : first + ROUND + options.rate]:
                if article not in known:
                    known.add(article)
                    server.put_article(article, title="-")
            rounds.append(threads.submit(play_round, server, visits[first : first + ROUND]))
    return [visit for one in rounds for visit in one.result()]


def backtested(work, visits, stories):
    rows = [(iso(moment), *rest) for moment, *rest in visits]
    tables = ["--visits", write(work / "visits.csv", COLUMNS, rows)]
    if stories:
        tables += ["--articles", write(work / "articles.csv", "id title section", stories)]
    options = ["--size", str(SIZE), "--output", str(work / "offered.csv"), "--json"]
    command = [sys.executable, "-m", "newsroom", "backtest", *tables, *options]
    subprocess.run(command, check=True, capture_output=True)
    header, *rows = read(work / "offered.csv")
    offered = [row[header.index("offered")].split() for row in rows]
    return [visit[1] in ids for visit, ids in zip(visits, offered, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"workers": 4, "visits": 30_000, "rate": 200, "seed": 0, "pool": 40, "hour": 80}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--globo", type=Path, help="The folder of clicks_hour_NNN.csv")
    options, stories, best = parser.parse_args(), [], None
    if options.globo:
        found = globo_visits(options.globo, (options.hour, options.hour + 8))[: options.visits]
        visits = [(*visit[:5], "", "") for visit in found]
    else:
        rng = np.random.default_rng(options.seed)
        visits, stories, best = simulated_visits(options.visits, rng)
    with tempfile.TemporaryDirectory() as folder:
        with Server(folder, options.workers) as server, server.celery():
            server.put_slot(size=SIZE, pool_size=options.pool, holdout=0)
            for name, title, section in stories:
                server.put_article(name, title=title, section=section)
            time.sleep(10)  # for their text vectors
            played = play(server, visits, {story[0] for story in stories}, options)
        order = sorted(range(len(visits)), key=lambda n: played[n][0])
        visits = [(played[n][0], *visits[n][1:]) for n in order]
        hits = {
            "Through HTTP": [played[n][1] for n in order],
            "Backtest": backtested(Path(folder), visits, stories),
            "Most read": most_read_hits(visits),
            **({"Knowing the odds": [best[n] for n in order]} if best else {}),
        }
    scored = [n for n in range(len(visits) // 2, len(visits)) if visits[n][2]]
    print(f"Next article among {SIZE}, on {len(scored):,} visits, with a 95% interval")
    for name, found in hits.items():
        share = np.array(found)[scored].mean()
        print(f"{name:18}{share:.3f} ± {1.96 * (share * (1 - share) / len(scored)) ** 0.5:.3f}")


if __name__ == "__main__":
    main()
