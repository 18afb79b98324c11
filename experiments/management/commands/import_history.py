from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from experiments.segments.history_import import import_history, skipped_words
from experiments.segments.reader_retention import HISTORY_DAYS
from newsroom.commands import Command as Base
from newsroom.commands import find_site
from newsroom.tables import TableError, add_table_options, table_options


class Command(Base):
    help = "Import who read what and when, to find segments in. Only hashes of readers are stored."
    uses_site = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="CSV or Parquet with reader, article and time.")
        add_table_options(parser, numbers=False)

    def handle(self, *args: Any, **options: Any) -> None:
        self.stderr.style_func = str  # progress is no error
        site = find_site(options["site"])
        try:
            counts = import_history(
                site, options["file"], self.stderr.write, **table_options(options)
            )
        except TableError as error:
            raise CommandError(error) from None
        lines = [f"Imported {counts.imported:,} reads by {counts.readers:,} readers."]
        if counts.skipped:
            lines.append(skipped_words(counts.skipped_readers))
        if counts.unknown_articles:
            lines.append(
                f"{counts.unknown_articles:,} article ids are unknown. Their reads count once "
                "the articles are imported."
            )
        if counts.expiring:
            lines.append(
                f"{counts.expiring:,} reads are over {HISTORY_DAYS} days old and expire tonight."
            )
        self.report(counts._asdict(), "\n".join(lines))
