from typing import Any

from django.db import migrations, models

from newsroom.models.derived import AddressDigestField, FoldedLabelsField
from newsroom.validators import validate_words


def derive(apps: Any, schema_editor: Any) -> None:
    article = apps.get_model("newsroom", "Article")
    digest, labels = map(article._meta.get_field, ("url_digest", "folded_labels"))
    sources = ("pk", "cms_id", "url", "section", "other_sections", "authors", "tags")
    articles = article.objects.order_by("pk").values_list(*sources, named=True)
    update = "UPDATE newsroom_article SET url_digest = %s, folded_labels = %s WHERE id = %s"
    last = 0
    with schema_editor.connection.cursor() as cursor:
        while rows := list(articles.filter(pk__gt=last)[:5000]):
            values = [(digest.pre_save(r, False), labels.pre_save(r, False), r.pk) for r in rows]
            cursor.executemany(update, values)
            last = rows[-1].pk


def flag(default: str) -> Any:
    choices = [("include", "Take them too"), ("exclude", "Leave them out"), ("only", "Only these")]
    return models.CharField(max_length=8, choices=choices, default=default)


class Migration(migrations.Migration):
    dependencies = [("newsroom", "0008_article_details")]

    operations = [
        *(
            migrations.AddField(
                "slot",
                name,
                models.JSONField(default=list, blank=True, validators=[validate_words]),
            )
            for name in ("tags", "authors", "exclude_sections", "exclude_tags", "exclude_authors")
        ),
        migrations.AddField("slot", "fields", models.JSONField(default=dict, blank=True)),
        migrations.AddField("slot", "exclude_fields", models.JSONField(default=dict, blank=True)),
        migrations.AddField("slot", "paywalled", flag("include")),
        migrations.AddField("slot", "sponsored", flag("exclude")),
        migrations.RemoveIndex("article", "article_search"),
        migrations.RenameField("article", "folded_section", "folded_labels"),
        migrations.SeparateDatabaseAndState(  # the column's type stays
            state_operations=[
                migrations.AlterField(
                    "article", "folded_labels", FoldedLabelsField(null=True, editable=False)
                )
            ]
        ),
        migrations.AddField("article", "url_digest", AddressDigestField(null=True, editable=False)),
        migrations.RunPython(derive, migrations.RunPython.noop),
        migrations.AddIndex(
            "article",
            models.Index(
                fields=["site", "published_at", "id", "folded_title", "folded_labels"],
                name="article_search",
            ),
        ),
        migrations.AddIndex("article", models.Index(fields=["url_digest"], name="addresses")),
    ]
