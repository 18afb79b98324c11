"""New names in Python only: tables and columns keep theirs."""

from django.db import migrations, models

RENAMED = {"Lesson": "CountBatch", "Tally": "HealthCount", "FirstSight": "FirstExposure"}


class Migration(migrations.Migration):
    dependencies = [("experiments", "0002_partition_picks")]

    operations = [
        *(migrations.AlterModelTable(old, f"experiments_{old.lower()}") for old in RENAMED),
        *(migrations.RenameModel(old, new) for old, new in RENAMED.items()),
        migrations.AlterField("checkpoint", "lesson", models.BigIntegerField(db_column="lesson")),
        migrations.RenameField("checkpoint", "lesson", "batch"),
    ]
