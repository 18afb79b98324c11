"""Time and peak memory of importing articles, through the installed command and over REST.

    python -m benchmarks.intake [--articles 100000] [--ways csv jsonl rss rest]

It uses PostgreSQL, in a scratch database, where DATABASE_URL is set.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import format_datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

from tests.harness.server import MANAGE, Server

WAYS = ("csv", "jsonl", "rss", "rest")


def articles(count: int, characters: int) -> Iterator[dict[str, str]]:
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlué", k=rng.randint(2, 9))) for _ in range(20_000)]
    prose = " ".join(rng.choices(words, k=400_000))
    for number in range(count):
        start = rng.randrange(len(prose) - characters - 70)
        yield {
            "id": f"a{number}",
            "title": prose[start : start + 70],
            "url": f"https://news.example/{number}",
            "published_at": datetime.fromtimestamp(1.5e9 + number * 200, UTC).isoformat(),
            "section": rng.choice(words[:8]),
            "topic": f"Topic {number // 50}" if number % 5 == 0 else "",
            "text": prose[start + 70 : start + 70 + characters],
            "image_url": f"https://news.example/{number}.jpg",
        }


def write(path: Path, way: str, rows: Iterator[dict[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if way == "jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        elif way == "csv":
            first = next(rows)
            writer = csv.DictWriter(file, list(first))
            writer.writeheader()
            writer.writerow(first)
            writer.writerows(rows)
        else:
            file.write('<?xml version="1.0" encoding="utf-8"?><rss version="2.0"><channel>')
            for row in rows:
                date = format_datetime(datetime.fromisoformat(row["published_at"]))
                file.write(
                    f"<item><guid>{row['id']}</guid><title>{row['title']}</title>"
                    f"<link>{row['url']}</link><pubDate>{date}</pubDate>"
                    f"<category>{row['section']}</category>"
                    f"<description>{escape('<p>' + row['text'] + '</p>')}</description></item>\n"
                )
            file.write("</channel></rss>")


def by_command(server: Server, path: Path) -> str:
    started = time.perf_counter()
    command = [*MANAGE, "import_articles", str(path), "--json"]
    with subprocess.Popen(
        command, env=server.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - started
    counts = f"{result['created']:,} created, {result['updated']:,} updated"
    cpu = usage.ru_utime + usage.ru_stime
    return f"{seconds:.1f} s ({cpu:.1f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB; {counts}"


def by_rest(server: Server, rows: Iterator[dict[str, str]]) -> str:
    seconds, created = 0.0, 0
    while batch := list(islice(rows, 1000)):
        body = json.dumps({"articles": batch}).encode()
        started = time.perf_counter()
        created += server.cms("POST", "bulk/articles", body).json["created"]
        seconds += time.perf_counter() - started
    return f"{seconds:.1f} s; {created:,} created, 1,000 a call"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=100_000)
    parser.add_argument("--characters", type=int, default=3000, help="of each article's text")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    options = parser.parse_args()
    for way in options.ways:
        rows = articles(options.articles, options.characters)
        with TemporaryDirectory() as folder, Server(folder, workers=1) as server:
            if way == "rest":
                print(f"rest: {by_rest(server, rows)}", flush=True)
                continue
            write(path := Path(folder, f"articles.{way}"), way, rows)
            print(f"{way}, {path.stat().st_size / 1e6:.0f} MB: {by_command(server, path)}")
            if way == "csv":
                print(f"{way} again: {by_command(server, path)}", flush=True)


if __name__ == "__main__":
    main()
