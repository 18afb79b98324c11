from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db import migrations, models

from newsroom.languages import language_code


def understand_old_input(apps: Any, schema_editor: Any) -> None:
    """The language "English" and the section "Sport, Local" were stored as typed."""
    for site in apps.get_model("newsroom", "Site").objects.all():
        with suppress(ValidationError):
            site.language = language_code(site.language)
            site.save(update_fields=["language"])
    articles = apps.get_model("newsroom", "Article").objects
    for slot in apps.get_model("newsroom", "Slot").objects.all():
        own, sections = articles.filter(site_id=slot.site_id), []
        for name in slot.sections:
            parts = [part.strip() for part in name.split(",") if part.strip()]
            listed = (
                len(parts) > 1
                and not own.filter(section__iexact=name).exists()
                and any(own.filter(section__iexact=part).exists() for part in parts)
            )
            sections += parts if listed else [name]
        slot.sections = sections
        slot.save(update_fields=["sections"])


class Migration(migrations.Migration):
    dependencies = [("newsroom", "0005_search_and_section_moves")]

    operations = [
        migrations.AddField(
            model_name="site",
            name="removed",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AlterField(
            model_name="site",
            name="language",
            field=models.CharField(default="en", max_length=32),
        ),
        migrations.RunPython(understand_old_input, migrations.RunPython.noop),
    ]
