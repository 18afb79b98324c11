from typing import Any

from django.db import migrations

TABLES = ("storyhour", "audiencehour", "storyday", "buckethour", "cutday")


def cluster(apps: Any, schema_editor: Any) -> None:
    """SQLite then keeps their rows in the order of their keys, which is how pages read them.

    Django cannot declare that, and undoes it whenever it remakes one of these tables.
    """
    if schema_editor.connection.vendor != "sqlite":
        return
    with schema_editor.connection.cursor() as cursor:
        for table in (f"experiments_{name}" for name in TABLES):
            cursor.execute(
                "SELECT sql FROM sqlite_master WHERE tbl_name = %s AND sql IS NOT NULL "
                "ORDER BY type = 'index'",
                [table],
            )
            create, *indexes = (statement for (statement,) in cursor.fetchall())
            for statement in (
                f"ALTER TABLE {table} RENAME TO experiments_plain",
                create.removesuffix(" WITHOUT ROWID") + " WITHOUT ROWID",
                f"INSERT INTO {table} SELECT * FROM experiments_plain",
                "DROP TABLE experiments_plain",
                *indexes,
            ):
                cursor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("experiments", "0013_conversions_by_phase")]
    operations = [migrations.RunPython(cluster, migrations.RunPython.noop)]
