from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from experiments.runtime import backups
from newsroom import commands


class Command(commands.Command):
    help = "Write the whole database to one file, while it is in use. The file holds the keys."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="Such as abovefold.zip.")
        parser.add_argument("--replace", action="store_true", help="Overwrite the file.")

    def handle(self, *args: Any, file: Path, replace: bool, **options: Any) -> None:
        if file.exists() and not file.is_file():
            raise CommandError(f"{file} is not an ordinary file.")
        if file.exists() and not replace:
            raise CommandError(f"{file} exists. Name another file, or add --replace.")
        try:
            result = backups.summary(backups.write(file))
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from None
        except backups.UnusableBackup as error:
            raise CommandError(error) from None
        self.report(result, f"Wrote {result['rows']:,} rows to {file}.")
