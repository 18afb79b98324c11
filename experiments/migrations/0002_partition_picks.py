from typing import Any

from django.db import migrations


def partition(apps: Any, schema_editor: Any) -> None:
    """Django cannot declare a partitioned table, so the new, empty one is made again."""
    if schema_editor.connection.vendor == "postgresql":
        for statement in (
            "ALTER TABLE experiments_pick RENAME TO experiments_plain",
            "CREATE TABLE experiments_pick (LIKE experiments_plain) PARTITION BY RANGE (time)",
            "DROP TABLE experiments_plain",
            "ALTER TABLE experiments_pick ADD PRIMARY KEY (time, page, slot_id)",
            "CREATE INDEX pick_reader ON experiments_pick (reader) WHERE NOT (reader = 0)",
        ):
            schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("experiments", "0001_initial")]
    operations = [migrations.RunPython(partition, migrations.RunPython.noop)]
