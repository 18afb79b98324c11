from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import newsroom.validators


def read_again(apps: Any, schema_editor: Any) -> None:
    """So that the next poll records each feed's entries, and fills in the newer fields."""
    apps.get_model("newsroom", "Feed").objects.update(etag="", last_modified="", digest="")


class Migration(migrations.Migration):
    dependencies = [
        ("newsroom", "0009_slot_filters_and_addresses"),
    ]

    operations = [
        migrations.AddField(
            model_name="feed",
            name="claims_ids",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="feed",
            name="cms_status_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="feed",
            name="gone",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="feed",
            name="retry_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="feed",
            name="section",
            field=models.CharField(
                blank=True,
                help_text="For all its articles. Empty: each entry’s own categories.",
                max_length=200,
            ),
        ),
        migrations.AlterField(
            model_name="feed",
            name="url",
            field=models.CharField(
                help_text="RSS, Atom, JSON Feed, a Google News sitemap or WordPress’s posts API.",
                max_length=2000,
                validators=[newsroom.validators.validate_http_url],
                verbose_name="address",
            ),
        ),
        migrations.CreateModel(
            name="IdChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("old", models.CharField(db_index=True, max_length=500)),
                ("new", models.CharField(db_index=True, max_length=500)),
                ("time", models.BigIntegerField()),
                ("due", models.BigIntegerField(db_index=True)),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="id_changes",
                        to="newsroom.site",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CheckedHost",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("host", models.CharField(max_length=300)),
                ("next_at", models.DateTimeField()),
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="newsroom.site",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("site", "host"), name="one_checked_host")
                ],
            },
        ),
        migrations.CreateModel(
            name="FeedEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(blank=True, max_length=24)),
                ("guid", models.TextField(blank=True)),
                ("number", models.TextField(blank=True)),
                ("guid_digest", models.BigIntegerField(db_index=True)),
                ("id_from", models.CharField(blank=True, max_length=8)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("listed", "Listed"),
                            ("missing", "Missing"),
                            ("left", "Left"),
                            ("unpublished", "Unpublished"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "article",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="newsroom.article",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["source", "state"], name="entries_of_a_feed")],
                "constraints": [
                    models.UniqueConstraint(fields=("article", "source"), name="one_entry")
                ],
            },
        ),
        migrations.RunPython(read_again, migrations.RunPython.noop),
    ]
