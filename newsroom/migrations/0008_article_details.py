from typing import Any

from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from newsroom.validators import validate_srcset


class AddColumn(migrations.AddField):
    """In place. On SQLite, Django would copy the whole table for each column with a default."""

    def database_forwards(self, app_label: str, schema_editor: Any, old: Any, new: Any) -> None:
        model = new.apps.get_model(app_label, self.model_name)
        BaseDatabaseSchemaEditor.add_field(schema_editor, model, model._meta.get_field(self.name))


COLUMNS: dict[str, Any] = {
    "status": models.CharField(
        max_length=16,
        choices=[("published", "Published"), ("unpublished", "Unpublished")],
        default="published",
        db_default="published",
    ),
    "suspended_at": models.DateTimeField(null=True, blank=True, editable=False),
    "checked_at": models.DateTimeField(null=True, blank=True, editable=False),
    "other_sections": models.JSONField(default=list, db_default=[], blank=True),
    "tags": models.JSONField(default=list, db_default=[], blank=True),
    "authors": models.JSONField(default=list, db_default=[], blank=True),
    "teaser": models.TextField(max_length=5000, blank=True, default="", db_default=""),
    "kicker": models.CharField(max_length=1000, blank=True, default="", db_default=""),
    "image_srcset": models.TextField(
        max_length=20000, blank=True, default="", db_default="", validators=[validate_srcset]
    ),
    "paywalled": models.BooleanField(default=False, db_default=False),
    "sponsored": models.BooleanField(default=False, db_default=False),
    "fields": models.JSONField(default=dict, db_default={}, blank=True),
}


class Migration(migrations.Migration):
    dependencies = [("newsroom", "0007_observing_help")]

    operations = [
        *(AddColumn("article", name, field) for name, field in COLUMNS.items()),
        migrations.AddIndex(
            "article",
            models.Index(
                fields=["site", "id"], condition=models.Q(placeholder=True), name="placeholders"
            ),
        ),
        migrations.AddIndex(
            "article",
            models.Index(
                fields=["site", "published_at"],
                condition=models.Q(status="unpublished") | models.Q(suspended_at__isnull=False),
                name="offline",
            ),
        ),
    ]
