from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from experiments.segments.history_import import import_attributes, skipped_words
from newsroom.commands import Command as Base
from newsroom.commands import find_site
from newsroom.tables import TableError, add_table_options, table_options


class Command(Base):
    help = "Import consenting readers' attributes, for rule-based segments and click clusters."
    uses_site = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="CSV or Parquet with a reader column.")
        parser.add_argument("--columns", nargs="+", help="The attributes to keep (age gender).")
        add_table_options(parser, dates=False)

    def handle(self, *args: Any, **options: Any) -> None:
        site = find_site(options["site"])
        try:
            count, nobodies = import_attributes(
                site, options["file"], options["columns"], **table_options(options)
            )
        except TableError as error:
            raise CommandError(error) from None
        lines = [f"Imported the attributes of {count:,} readers."]
        lines += [skipped_words(nobodies)] if nobodies else []
        counts = {"imported": count, "skipped": nobodies.total(), "skipped_readers": dict(nobodies)}
        self.report(counts, "\n".join(lines))
