from typing import Any

from django.db import migrations, models

from newsroom.folding import FoldedField


def fold_articles(apps: Any, schema_editor: Any) -> None:
    article = apps.get_model("newsroom", "Article")
    title, section = map(article._meta.get_field, ("folded_title", "folded_section"))
    texts = article.objects.order_by("pk").values_list("pk", "title", "section")
    update = "UPDATE newsroom_article SET folded_title = %s, folded_section = %s WHERE id = %s"
    last = 0
    with schema_editor.connection.cursor() as cursor:
        while rows := list(texts.filter(pk__gt=last)[:5000]):
            cursor.executemany(
                update, [(title.folded(t), section.folded(s), n) for n, t, s in rows]
            )
            last = rows[-1][0]


class Migration(migrations.Migration):
    dependencies = [("newsroom", "0004_withdrawn_index")]

    operations = [
        migrations.AddField(
            "article", "folded_title", FoldedField("title", 2000, null=True, editable=False)
        ),
        migrations.AddField(
            "article", "folded_section", FoldedField("section", 400, null=True, editable=False)
        ),
        migrations.RunPython(fold_articles, migrations.RunPython.noop),
        migrations.AddIndex(
            "article",
            models.Index(
                fields=["site", "published_at", "id", "folded_title", "folded_section"],
                name="article_search",
            ),
        ),
        migrations.CreateModel(
            "SectionMove",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.BigIntegerField(db_index=True)),
                ("left", models.CharField(max_length=200)),
                (
                    "article",
                    models.ForeignKey(
                        to="newsroom.article", on_delete=models.CASCADE, related_name="moves"
                    ),
                ),
            ],
        ),
    ]
