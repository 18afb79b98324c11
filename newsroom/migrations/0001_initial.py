import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import newsroom.models.sites
import newsroom.validators


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Site",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("slug", models.SlugField(max_length=200, unique=True)),
                (
                    "origins",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text='Where the pages are that may ask for picks: ["https://www.example.com"].',
                        validators=[newsroom.validators.validate_words],
                    ),
                ),
                ("language", models.CharField(default="en", max_length=8)),
                (
                    "time_zone",
                    models.CharField(
                        default="UTC",
                        max_length=64,
                        validators=[newsroom.validators.validate_time_zone],
                    ),
                ),
                (
                    "observe_only",
                    models.BooleanField(
                        default=False, help_text="Count the editors' order and change nothing."
                    ),
                ),
                (
                    "webhook_url",
                    models.CharField(
                        blank=True,
                        max_length=2000,
                        validators=[newsroom.validators.validate_http_url],
                    ),
                ),
                (
                    "reader_key",
                    models.CharField(
                        default=newsroom.models.sites.new_key, editable=False, max_length=64
                    ),
                ),
                (
                    "signing_key",
                    models.CharField(
                        default=newsroom.models.sites.new_key, editable=False, max_length=64
                    ),
                ),
                ("old_signing_keys", models.JSONField(default=list, editable=False)),
                ("revision", models.BigIntegerField(default=0, editable=False)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Feed",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "url",
                    models.CharField(
                        help_text="An RSS, Atom or JSON feed.",
                        max_length=2000,
                        validators=[newsroom.validators.validate_http_url],
                        verbose_name="address",
                    ),
                ),
                (
                    "id_from",
                    models.CharField(
                        choices=[
                            ("guid", "The entry's own id (guid), else its link"),
                            ("url", "The link"),
                            ("number", "The article number in the guid or link: 4711 in /?p=4711"),
                            ("slug", "The end of the link: new-bridge in /local/new-bridge.html"),
                        ],
                        default="guid",
                        help_text="They must equal data-abovefold-article on your pages.",
                        max_length=8,
                        verbose_name="article ids from",
                    ),
                ),
                (
                    "section",
                    models.CharField(
                        blank=True,
                        help_text="For all its articles. Empty: each entry's first category.",
                        max_length=200,
                    ),
                ),
                (
                    "interval_minutes",
                    models.PositiveSmallIntegerField(
                        default=2,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1440),
                        ],
                        verbose_name="minutes between polls",
                    ),
                ),
                ("active", models.BooleanField(default=True)),
                (
                    "next_poll_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                (
                    "last_polled_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last polled"),
                ),
                (
                    "last_success_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last read"),
                ),
                (
                    "failures",
                    models.PositiveIntegerField(
                        default=0, editable=False, verbose_name="failures in a row"
                    ),
                ),
                ("last_error", models.TextField(blank=True, editable=False)),
                ("entries", models.PositiveIntegerField(default=0, editable=False)),
                ("warnings", models.TextField(blank=True, editable=False)),
                ("etag", models.TextField(blank=True, editable=False)),
                ("last_modified", models.TextField(blank=True, editable=False)),
                ("digest", models.CharField(blank=True, editable=False, max_length=64)),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="feeds",
                        to="newsroom.site",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Article",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "cms_id",
                    models.CharField(
                        max_length=500,
                        validators=[newsroom.validators.validate_id],
                        verbose_name="id",
                    ),
                ),
                ("title", models.CharField(max_length=1000)),
                (
                    "url",
                    models.CharField(
                        blank=True,
                        max_length=2000,
                        validators=[newsroom.validators.validate_http_url],
                    ),
                ),
                (
                    "published_at",
                    models.DateTimeField(
                        blank=True,
                        help_text="A future time is an embargo. Without a time it stays out of automatic pools.",
                        null=True,
                        validators=[newsroom.validators.validate_moment],
                    ),
                ),
                ("section", models.CharField(blank=True, max_length=200)),
                ("text", models.TextField(blank=True, max_length=1000000)),
                (
                    "image_url",
                    models.CharField(
                        blank=True,
                        max_length=2000,
                        validators=[newsroom.validators.validate_http_url],
                    ),
                ),
                ("withdrawn_at", models.DateTimeField(blank=True, editable=False, null=True)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                (
                    "site",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="articles",
                        to="newsroom.site",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("secret", models.BooleanField()),
                ("value", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="newsroom.site",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Slot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9_.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                (
                    "size",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="How many stories it shows.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(30),
                        ],
                    ),
                ),
                (
                    "pool_size",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="How many of the latest stories compete, unless the page names its own.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                    ),
                ),
                (
                    "sections",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text='Only these sections enter the pool: ["sport"]. Empty means all.',
                        validators=[newsroom.validators.validate_words],
                    ),
                ),
                (
                    "max_age_hours",
                    models.FloatField(
                        blank=True,
                        help_text="Older stories leave the pool.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                    ),
                ),
                ("policy", models.CharField(default="auto", max_length=32)),
                ("policy_settings", models.JSONField(blank=True, default=dict)),
                (
                    "holdout",
                    models.FloatField(
                        default=0.1,
                        help_text="The share of traffic that keeps the editors' order, for comparison.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                ("segmentation", models.CharField(blank=True, default="general", max_length=200)),
                ("goal", models.CharField(default="clicks", max_length=16)),
                ("goal_settings", models.JSONField(blank=True, default=dict)),
                (
                    "allow_repeats",
                    models.BooleanField(
                        default=False,
                        help_text="May show a story that another slot on the page shows.",
                    ),
                ),
                (
                    "remember_readers",
                    models.BooleanField(
                        default=False,
                        help_text="For readers who consent: keep the order during a visit, and move down what they have read or passed over three times.",
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slots",
                        to="newsroom.site",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "starts_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        validators=[newsroom.validators.validate_moment],
                    ),
                ),
                (
                    "until",
                    models.DateTimeField(
                        blank=True, null=True, validators=[newsroom.validators.validate_moment]
                    ),
                ),
                ("ended_at", models.DateTimeField(blank=True, editable=False, null=True)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("created_by", models.CharField(editable=False, max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("block", "Block"),
                            ("never_lead", "Never lead"),
                            ("boost", "Boost"),
                            ("news_value", "News value"),
                            ("guarantee", "Guaranteed views"),
                            ("section_cap", "Section cap"),
                            ("freeze", "Freeze"),
                        ],
                        max_length=16,
                    ),
                ),
                ("section", models.CharField(blank=True, max_length=200)),
                (
                    "value",
                    models.FloatField(
                        blank=True,
                        help_text="Boost: a factor, such as 2. News value: 1 to 5, where 3 is ordinary. Guarantee: views. Section cap: stories.",
                        null=True,
                    ),
                ),
                (
                    "article",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="newsroom.article",
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="newsroom.site",
                    ),
                ),
                (
                    "slot",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty: all.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="newsroom.slot",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Pin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "starts_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        validators=[newsroom.validators.validate_moment],
                    ),
                ),
                (
                    "until",
                    models.DateTimeField(
                        blank=True, null=True, validators=[newsroom.validators.validate_moment]
                    ),
                ),
                ("ended_at", models.DateTimeField(blank=True, editable=False, null=True)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("created_by", models.CharField(editable=False, max_length=200)),
                ("position", models.PositiveSmallIntegerField(default=1)),
                (
                    "article",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pins",
                        to="newsroom.article",
                    ),
                ),
                (
                    "slot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pins",
                        to="newsroom.slot",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="topics",
                        to="newsroom.site",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="article",
            name="topic",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="articles",
                to="newsroom.topic",
            ),
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Viewer"), (2, "Editor"), (3, "Admin")], default=2
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="newsroom.site",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("site", "user"), name="one_role_per_site")
                ],
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.CharField(max_length=200)),
                ("verb", models.CharField(max_length=32)),
                ("summary", models.TextField()),
                ("detail", models.JSONField(default=dict)),
                ("undone_at", models.DateTimeField(blank=True, null=True)),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="audit",
                        to="newsroom.site",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "audit entries",
                "ordering": ["-time", "-pk"],
                "indexes": [
                    models.Index(fields=["site", "time"], name="newsroom_au_site_id_ca53ad_idx")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="slot",
            constraint=models.UniqueConstraint(fields=("site", "name"), name="one_slot_per_name"),
        ),
        migrations.AddConstraint(
            model_name="topic",
            constraint=models.UniqueConstraint(fields=("site", "name"), name="one_topic_per_name"),
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(
                fields=["site", "published_at"], name="newsroom_ar_site_id_44c905_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(fields=["site", "id"], name="newsroom_ar_site_id_0cba1b_idx"),
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(
                condition=models.Q(("withdrawn_at__isnull", False)),
                fields=["site"],
                name="withdrawn",
            ),
        ),
        migrations.AddConstraint(
            model_name="article",
            constraint=models.UniqueConstraint(
                fields=("site", "cms_id"), name="one_article_per_id"
            ),
        ),
    ]
