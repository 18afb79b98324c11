from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from django.core.management.base import CommandError
from rich.console import Console
from rich.progress import Progress

from newsroom.actions.base import OPERATOR, record
from newsroom.commands import Command as BaseCommand
from newsroom.commands import find_site
from newsroom.intake import entries, fetch, files
from newsroom.intake.importing import Importer, ImportRow
from newsroom.intake.parsing import ACCEPT, FeedError, looks_like_feed, parse_feed
from newsroom.intake.splitting import PART_BYTES, parts_of
from newsroom.models.feeds import IdSource
from newsroom.tables import Table, TableError, add_table_options, table_options

MAX_BYTES = 100 * 2**20  # of a download; a file is streamed, whatever its size
SECONDS = 120


class Command(BaseCommand):
    help = "Import articles from an RSS, Atom or JSON feed, or from a CSV or JSON Lines file."
    uses_site = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="FILE_OR_URL")
        parser.add_argument(
            "--id-from",
            choices=IdSource.values,
            default=IdSource.GUID.value,
            help="which part of a feed's entry is the article's id (default: guid)",
        )
        add_table_options(parser, numbers=False)

    def handle(self, *args: Any, source: str, **options: Any) -> None:
        self.options = options
        self.importer = importer = Importer(
            OPERATOR, find_site(options["site"]), lambda skip: self.note(f"Skipped {skip}")
        )
        console = Console(stderr=True)
        self.bar = Progress(console=console, disable=not console.is_terminal, transient=True)
        try:
            with self.bar:
                self.task = self.bar.add_task("Importing", total=None)
                if source.lower().startswith(("http://", "https://")):
                    self.download(source)
                else:
                    self.read(Path(source))
        except (TableError, FeedError, fetch.FetchError) as error:
            done = importer.created + importer.updated
            partly = f" {done:,} earlier rows are stored; importing again is safe." if done else ""
            raise CommandError(f"{error}{partly}") from None

        counts = {name: getattr(importer, name) for name in ("created", "updated", "skipped")}
        summary = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        self.report(counts | {"skips": [skip._asdict() for skip in importer.skips]}, summary)
        if importer.created or importer.updated:
            record(OPERATOR, importer.site, "import_articles", f"Imported articles: {summary}")
        elif importer.skipped:
            raise CommandError(f"Nothing could be imported. First, {importer.skips[0]}")

    def note(self, text: str) -> None:
        text = "".join(letter if letter.isprintable() else " " for letter in text)
        if self.bar.disable:
            self.stderr.write(text, style_func=str)
        else:
            self.bar.console.out(text, highlight=False)

    def download(self, url: str) -> None:
        # The operator's own command may reach the operator's own network.
        reply = fetch.get(
            url,
            headers={"Accept": ACCEPT},
            allow_private=True,
            seconds=SECONDS,
            max_bytes=MAX_BYTES,
        )
        with TemporaryDirectory() as folder:
            path = Path(folder, "the download")
            path.write_bytes(reply.body)
            url, content_type = reply.url, reply.headers.get("content-type", "")
            del reply
            self.read(path, url, content_type)

    def read(self, path: Path, url: str = "", content_type: str = "") -> None:
        zone = self.importer.site.zone
        try:
            if path.is_file():  # `Table` explains what is wrong with anything else
                with path.open("rb") as file:
                    if looks_like_feed(file.read(2**16)):
                        return self.read_feed(file, path.stat().st_size, url, content_type)
        except OSError as error:
            raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
        table = Table(path, files.COLUMNS, zone=zone, **table_options(self.options))
        self.store(files.rows_of(table, self.importer), lambda: table.progress, False)
        if "published_at" not in table:
            self.note("The file has no dates, so its new articles stay out of automatic pools.")

    def read_feed(self, file: BinaryIO, size: int, url: str, content_type: str) -> None:
        def rows() -> Iterator[ImportRow]:
            zone = self.importer.site.zone
            offset = 0 if size > PART_BYTES else None
            for part in parts_of(file):
                feed = parse_feed(part, url=url, content_type=content_type, zone=zone)
                if feed.warning:
                    where = f"After entry {offset}: " if offset else ""
                    self.note(f"{where}{feed.warning} Reading what is readable.")
                id_from = self.options["id_from"]
                yield from entries.rows_of(feed.entries, self.importer, id_from, offset=offset)
                offset = (offset or 0) + len(feed.entries)

        self.store(rows(), lambda: file.tell() / size, True)

    def store(self, rows: Iterable[ImportRow], share: Callable[[], float], is_feed: bool) -> None:
        def tracked() -> Iterator[ImportRow]:
            for done, row in enumerate(rows, 1):
                if not done % 250:
                    self.bar.update(self.task, total=1, completed=share())
                if self.bar.disable and not done % 20_000:
                    self.note(f"Read {done:,} rows ({share():.0%})")
                yield row

        self.importer.store(tracked(), undated_is_new=is_feed)
