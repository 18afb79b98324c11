"""On PostgreSQL the raw record has a partition for each UTC day, so that expiry is a DROP."""

from collections.abc import Iterable

from django.db import OperationalError, connection, transaction
from psycopg2.errors import LockNotAvailable

from experiments.core.periods import DAY
from experiments.models import Pick

_TABLE = Pick._meta.db_table


def existing() -> set[int]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = %s::regclass",
            [_TABLE],
        )
        return {int(name.rpartition("_")[2]) for (name,) in cursor.fetchall()}


def ensure(days: Iterable[int]) -> None:
    """Days count from 1970. Call it under `exclusive`."""
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        for day in set(days) - existing():
            # Attaching, unlike PARTITION OF, does not wait for a long read such as a backup.
            cursor.execute(f"CREATE TABLE {_TABLE}_{day:d} (LIKE {_TABLE} INCLUDING DEFAULTS)")
            cursor.execute(
                f"ALTER TABLE {_TABLE} ATTACH PARTITION {_TABLE}_{day:d} "
                f"FOR VALUES FROM ({day * DAY:d}) TO ({(day + 1) * DAY:d})"
            )


def drop_before(first_kept: int) -> None:
    """While a long read such as a backup holds the table, this leaves it to the next run."""
    for day in sorted(day for day in existing() if day < first_kept):
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET LOCAL lock_timeout = '500ms'")  # the drain queues behind it
                cursor.execute(f"DROP TABLE IF EXISTS {_TABLE}_{day:d}")
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
            return
