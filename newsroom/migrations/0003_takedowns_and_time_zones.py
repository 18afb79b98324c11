from typing import Any

from django.db import migrations, models


def confirm_chosen_zones(apps: Any, schema_editor: Any) -> None:
    """UTC was the default, so it counts as chosen only where somebody changed the zone to it."""
    changes = apps.get_model("newsroom", "AuditEntry").objects.filter(
        verb="configure_site", summary__contains="time zone"
    )
    chosen = ~models.Q(time_zone="UTC") | models.Q(pk__in=changes.values("site_id"))
    apps.get_model("newsroom", "Site").objects.filter(chosen).update(time_zone_confirmed=True)


class Migration(migrations.Migration):
    dependencies = [("newsroom", "0002_rule_kinds")]

    operations = [
        migrations.AddField(
            "article",
            "placeholder",
            models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            "article", "revision", models.BigIntegerField(db_default=0, default=0, editable=False)
        ),
        migrations.AddIndex(
            "article", models.Index(fields=["site", "revision"], name="changed_articles")
        ),
        migrations.AddField(
            "site",
            "time_zone_confirmed",
            models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.RunPython(confirm_chosen_zones, migrations.RunPython.noop),
    ]
