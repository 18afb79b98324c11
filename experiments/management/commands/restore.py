import os
import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.db import connection

from experiments.runtime import backups
from experiments.runtime.supervisor import lock_data_directory
from experiments.serving import snapshot_files
from newsroom import commands
from newsroom.models import Site


class Command(commands.Command):
    help = "Fill the database, SQLite or PostgreSQL, from a backup of either. Stop all nodes first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="Written by `abovefold backup`.")
        parser.add_argument(
            "--replace", action="store_true", help="Delete all that the database holds now."
        )

    def handle(self, *args: Any, file: Path, replace: bool, **options: Any) -> None:
        in_use = Site._meta.db_table in connection.introspection.table_names()
        if in_use and Site.objects.exists() and not replace:
            raise CommandError("The database already holds a site. Add --replace to delete it all.")
        lock = lock_data_directory("Stop `abovefold serve` first.")
        try:
            result = backups.summary(backups.restore(file))
            shutil.rmtree(snapshot_files.directory(), ignore_errors=True)
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}.") from None
        except backups.UnusableBackup as error:
            raise CommandError(error) from None
        finally:
            os.close(lock)
        self.report(result, f"Restored {result['rows']:,} rows, as they were at {result['time']}.")
