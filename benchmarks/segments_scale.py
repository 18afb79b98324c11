"""Time and peak memory of the real commands, on simulated readers of real articles.

database: import_history, then segment from the database (DATABASE_URL, or SQLite).
parquet:  segment straight from a Parquet file of Onet's size.
spark:    the local engine against the Onet paper's pipeline on Spark, from one Parquet file.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sklearn.metrics import adjusted_rand_score

from benchmarks import archives
from experiments.engine.segmentation.segment_table import SegmentTable
from newsroom.tables import Table, write_csv
from tests.harness.planted_readers import planted_reads

# Readers, mean reads and articles.
SIZES = {
    "database": (1_000_000, 10, 10_000),
    "parquet": (13_000_000, 8, 30_000),
    "spark": (300_000, 10, 1_028),
}
BLOCK, CHECKED, GROUPS = 1_000_000, 20_000, 9
# The command as it is, but with the paper's plain bisection and none of our repairs.
PAPER = (
    "import functools, sys; from experiments.engine.segmentation import training_config as c; "
    "c.TrainingConfig = functools.partial(c.TrainingConfig, refine=False); "
    "from newsroom.cli import main; main()"
)


def command(folder: Path, *words: object, start: tuple[str, str] = ("-m", "newsroom")) -> dict:
    environment = os.environ | {
        "ABOVEFOLD_DATA_DIR": str(folder / "data"),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    began = time.perf_counter()
    arguments = [sys.executable, *start, *map(str, words), "--json"]
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{words[0]} failed")
    seconds, gigabytes = time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9
    cost = f"{seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.0f} s of CPU), {gigabytes:.2f} GB"
    return {"seconds": seconds, "cost": cost, **json.loads(output)}


def write_history(path: Path, rows: list[dict[str, str]], readers: int, reads: int) -> np.ndarray:
    """Each million readers' reads come in order of time. Returns the first readers' groups."""
    rng, ids = np.random.default_rng(100), pa.array([row["id"] for row in rows])
    kinds = {"reader": pa.string(), "article": pa.string(), "time": pa.timestamp("s", "UTC")}
    sections, groups = [row["section"] for row in rows], []
    with pq.ParquetWriter(path, pa.schema(kinds)) as writer:
        for first in range(0, readers, BLOCK):
            count = min(BLOCK, readers - first)
            found, planted = planted_reads(sections, count, time.time(), rng, mean_reads=reads)
            order = np.argsort(found.times)
            numbers = pa.array(found.readers[order] + first).cast(pa.string())
            columns = [
                pc.binary_join_element_wise("reader-", numbers, ""),
                ids.take(found.articles[order]),
                pa.array(found.times[order].astype(np.int64), kinds["time"]),
            ]
            writer.write_table(pa.table(columns, names=list(kinds)))
            groups.append(planted[:CHECKED])
    return groups[0]


def prepare(folder: Path, data: Path, readers: int, reads: int, articles: int) -> None:
    rows = archives.articles(data, "de", articles)
    lines = (json.dumps(row | {"url": f"https://news.example/{row['id']}"}) for row in rows)
    (folder / "articles.jsonl").write_text("\n".join(lines))
    np.save(folder / "groups.npy", write_history(folder / "history.parquet", rows, readers, reads))
    asked = ([f"reader-{n}"] for n in range(min(readers, CHECKED)))
    write_csv(folder / "readers.csv", ["reader"], asked)


def segment(label: str, folder: Path, *options: object, **how: tuple[str, str]) -> float:
    files = "--readers", folder / "readers.csv", "--output", folder / "out.csv"
    result = command(folder, "segment", "--segments", GROUPS, *files, *options, **how)
    found = [row["segment"] for row in Table(folder / "out.csv", ["segment"]).rows()]
    quality = adjusted_rand_score(np.load(folder / "groups.npy"), found)
    print(f"{label}: {result['readers']:,} readers in {result['cost']}; ARI {quality:.2f}")
    return result["seconds"]


def time_look_ups(folder: Path) -> None:
    table = SegmentTable(str(next(folder.glob("data/segments/*/*.table"))))
    readers = np.random.default_rng(0).integers(-(2**63), 2**63, 500_000).tolist()
    began = time.process_time()
    for reader in readers:
        table.segment_of(reader)
    print(f"A look-up: {(time.process_time() - began) / len(readers) * 1e6:.2f} µs")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=SIZES)
    parser.add_argument("--readers", type=int)
    archives.add_data_option(parser)
    options = parser.parse_args()
    readers, reads, articles = SIZES[options.case]
    with tempfile.TemporaryDirectory(prefix="segments-") as name:
        folder, history = Path(name), Path(name) / "history.parquet"
        # In a process of its own: a child's peak memory starts from its parent's.
        sizes = options.readers or readers, reads, articles
        with ProcessPoolExecutor(1) as pool:
            pool.submit(prepare, folder, options.data, *sizes).result()
        site = "--site", "Benchmark", "--origin", "https://news.example", "--language", "de"
        command(folder, "setup", *site)
        command(folder, "import_articles", folder / "articles.jsonl")
        print(f"{pq.read_metadata(history).num_rows:,} reads of {articles:,} articles")
        if options.case == "database":
            print("import_history:", command(folder, "import_history", history)["cost"])
            segment("segment", folder)
            return
        local = segment("Local engine", folder, "--history", history)
        time_look_ups(folder)
        if options.case == "spark":  # its JVM's time and memory are not in the brackets
            spark = "--history", history, "--engine", "spark", "--master", "local[2]"
            paper = segment("The paper's pipeline", folder, *spark, start=("-c", PAPER))
            ours = segment("Spark engine", folder, *spark)
            print(f"Local is {paper / local:.1f} and {ours / local:.1f} times as fast")


if __name__ == "__main__":
    main()
