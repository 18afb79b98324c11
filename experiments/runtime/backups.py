"""The backup file: a ZIP of one member a table, and a manifest."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict, cast

import orjson
from django.apps.registry import Apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from experiments.core.bulk import exclusive
from experiments.runtime import backup_tables

FORMAT = "abovefold backup 1"
MANIFEST = "manifest.json"


class TableManifest(TypedDict):
    columns: list[str]
    rows: int
    last_id: int


class Manifest(TypedDict):
    format: str
    time: str
    migrations: list[tuple[str, str]]
    tables: dict[str, TableManifest]


class UnusableBackup(Exception):
    """Its text names the cause."""


@contextmanager
def _consistent_read() -> Iterator[None]:
    """A transaction that sees all tables at one moment, and holds up no writer."""
    if connection.in_atomic_block:
        yield
        return
    postgres = connection.vendor == "postgresql"
    if not postgres:
        connection.ensure_connection()
        cast(Any, connection).transaction_mode = "DEFERRED"  # until it is closed
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            if postgres:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    finally:
        connection.close()


def _tables(migrations: list[tuple[str, str]]) -> dict[str, backup_tables.Table]:
    """As those migrations left them, so that any release reads and writes the right columns."""
    apps: Apps = MigrationExecutor(connection).loader.project_state(migrations).apps
    found = apps.get_models(include_auto_created=True)
    return {m._meta.db_table: m for m in found if m._meta.managed and not m._meta.proxy}


def _applied() -> list[tuple[str, str]]:
    loader = MigrationExecutor(connection).loader
    return sorted(key for key in loader.applied_migrations if key in loader.graph.nodes)


def _columns(model: backup_tables.Table) -> list[str]:
    return [field.column for field in backup_tables.fields(model)]


def _write_members(archive: zipfile.ZipFile) -> Manifest:
    if not (migrations := _applied()):
        raise UnusableBackup("The database is empty: there is nothing to back up.")
    now = timezone.now().isoformat()
    manifest = Manifest(format=FORMAT, time=now, migrations=migrations, tables={})
    for name, model in _tables(migrations).items():
        rows = 0
        with archive.open(f"{name}.jsonl", "w", force_zip64=True) as member:
            for count, line in backup_tables.lines(model):
                member.write(line)
                rows += count
        about = TableManifest(
            columns=_columns(model), rows=rows, last_id=backup_tables.last_id(model)
        )
        manifest["tables"][name] = about
    archive.writestr(MANIFEST, orjson.dumps(manifest))
    return manifest


def write(path: Path) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it: it holds the keys."""
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file, _consistent_read():
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                manifest = _write_members(archive)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    return manifest


def _migrate_to(migrations: list[tuple[str, str]]) -> None:
    executor = MigrationExecutor(connection)
    if set(migrations) - executor.loader.graph.nodes.keys():
        raise UnusableBackup("The backup is from a newer release. Upgrade Abovefold first.")
    if (applied := set(_applied())) - set(migrations):
        raise UnusableBackup(
            "The backup is from an older release. Restore it into an empty database."
        )
    nodes = executor.loader.graph.node_map
    passed = {parent.key for key in migrations for parent in nodes[key].parents}
    executor.migrate([key for key in migrations if key not in passed | applied])


def _read_members(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    migrations = [(app, name) for app, name in manifest["migrations"]]
    _migrate_to(migrations)
    models = _tables(migrations)
    columns = {name: about["columns"] for name, about in manifest["tables"].items()}
    if columns != {name: _columns(model) for name, model in models.items()}:
        raise UnusableBackup(
            "The backup's tables are not those of any release that this one knows."
        )
    with exclusive():
        if connection.vendor == "postgresql":
            connection.check_constraints()  # TRUNCATE refuses while any are pending
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models)))
        for name, model in models.items():
            about = manifest["tables"][name]
            with archive.open(f"{name}.jsonl") as member:
                if sum(backup_tables.load(model, line) for line in member) != about["rows"]:
                    raise ValueError(f"{name} lacks rows")
            backup_tables.reset_sequence(model, about["last_id"])
        connection.check_constraints()


def restore(path: Path) -> Manifest:
    """Replace everything in the database, or on any error nothing."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest: Manifest | None = (
                orjson.loads(archive.read(MANIFEST)) if MANIFEST in archive.namelist() else None
            )
            if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
                raise UnusableBackup(f"{path} was not written by `abovefold backup`.")
            _read_members(archive, manifest)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
        raise UnusableBackup(f"{path} is damaged, or is not a backup: {error}") from None
    except (ValueError, DataError, IntegrityError) as error:
        raise UnusableBackup(f"Nothing was restored: {str(error).strip()}") from None
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")
    return manifest


def summary(manifest: Manifest) -> dict[str, object]:
    rows = sum(about["rows"] for about in manifest["tables"].values())
    return {"time": manifest["time"], "tables": len(manifest["tables"]), "rows": rows}
