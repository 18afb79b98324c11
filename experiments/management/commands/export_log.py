import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from experiments.whatif.log_command import LogCommand
from experiments.whatif.log_files import write_log
from experiments.whatif.slot_log import SCHEMA, SlotLog

FORMATS = ("csv", "parquet")


class Command(LogCommand):
    help = "Write the log, one row per viewed position, as CSV or Parquet. No reader is named."
    default_days = 3650

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("output", type=Path, help="A name ending in .csv or .parquet.")
        parser.add_argument("--format", choices=FORMATS, help="Default: by the file's name.")
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        path, now = options["output"], time.time()
        kind = options["format"] or path.suffix.lower().removeprefix(".")
        if kind not in FORMATS:
            raise CommandError(f"End {path.name} in .csv or .parquet, or pass --format.")
        logs = [SlotLog(slot, now - options["days"] * 86400, now) for slot in self.slots(options)]
        rows = write_log(path, SCHEMA, (batch for log in logs for batch in log.batches()), kind)
        self.report({"rows": rows, "file": str(path)}, f"Wrote {rows:,} views to {path}.")
