import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import newsroom.validators


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("newsroom", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="AudienceHour",
            fields=[
                ("slot_id", models.IntegerField()),
                ("time", models.BigIntegerField()),
                ("views", models.BigIntegerField(default=0)),
                ("clicks", models.BigIntegerField(default=0)),
                ("reads", models.BigIntegerField(default=0)),
                ("engaged", models.BigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("reward", models.FloatField(default=0)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "slot_id",
                        "time",
                        "phase_id",
                        "bucket_id",
                        "segment",
                        "device",
                        "pinned",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("phase_id", models.IntegerField()),
                ("bucket_id", models.IntegerField()),
                ("segment", models.SmallIntegerField()),
                ("device", models.SmallIntegerField()),
                ("pinned", models.BooleanField()),
                ("pages", models.BigIntegerField(default=0)),
                ("page_clicks", models.BigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Bucket",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("policy", models.CharField(max_length=32)),
                ("settings", models.JSONField(blank=True, default=dict)),
                ("segmentation", models.CharField(blank=True, max_length=200)),
                ("weight", models.FloatField(default=1)),
                ("control", models.BooleanField(default=False)),
                (
                    "learns_from",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="experiments.bucket",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="BucketHour",
            fields=[
                ("slot_id", models.IntegerField()),
                ("time", models.BigIntegerField()),
                ("views", models.BigIntegerField(default=0)),
                ("clicks", models.BigIntegerField(default=0)),
                ("reads", models.BigIntegerField(default=0)),
                ("engaged", models.BigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("reward", models.FloatField(default=0)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "slot_id",
                        "time",
                        "phase_id",
                        "bucket_id",
                        "pinned",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("phase_id", models.IntegerField()),
                ("bucket_id", models.IntegerField()),
                ("pinned", models.BooleanField()),
                ("pages", models.BigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ClickClustering",
            fields=[
                (
                    "site",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="newsroom.site",
                    ),
                ),
                ("computed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("result", models.JSONField(default=dict)),
                ("problem", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="CutDay",
            fields=[
                ("slot_id", models.IntegerField()),
                ("time", models.BigIntegerField()),
                ("views", models.BigIntegerField(default=0)),
                ("clicks", models.BigIntegerField(default=0)),
                ("reads", models.BigIntegerField(default=0)),
                ("engaged", models.BigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("reward", models.FloatField(default=0)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "slot_id",
                        "cut",
                        "time",
                        "value",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "cut",
                    models.SmallIntegerField(
                        choices=[(0, "Position"), (1, "Device"), (2, "Segment")]
                    ),
                ),
                ("value", models.SmallIntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                ("reader", models.BigIntegerField(primary_key=True, serialize=False)),
                ("time", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("name", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("time", models.FloatField()),
                ("backlog", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Lesson",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.BigIntegerField(db_index=True)),
                ("body", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="ReaderTotals",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "reader",
                        "slot_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("reader", models.BigIntegerField()),
                ("slot_id", models.IntegerField()),
                ("cells", models.TextField()),
                ("last_seen", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "site_id",
                        "reader",
                        "article",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("site_id", models.IntegerField()),
                ("reader", models.BigIntegerField()),
                ("article", models.CharField(max_length=500)),
                ("time", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="ResultSums",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "phase_id",
                        "cut",
                        "value",
                        "bucket_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("phase_id", models.IntegerField()),
                ("cut", models.SmallIntegerField()),
                ("value", models.IntegerField()),
                ("bucket_id", models.IntegerField()),
                ("numbers", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="SlotMinute",
            fields=[
                ("slot_id", models.IntegerField()),
                ("time", models.BigIntegerField()),
                ("views", models.BigIntegerField(default=0)),
                ("clicks", models.BigIntegerField(default=0)),
                ("reads", models.BigIntegerField(default=0)),
                ("engaged", models.BigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("reward", models.FloatField(default=0)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "slot_id",
                        "time",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("pinned_views", models.BigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SpoolCursor",
            fields=[
                ("name", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("offset", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="StoryMinute",
            fields=[
                ("slot_id", models.IntegerField()),
                ("time", models.BigIntegerField()),
                ("views", models.BigIntegerField(default=0)),
                ("clicks", models.BigIntegerField(default=0)),
                ("reads", models.BigIntegerField(default=0)),
                ("engaged", models.BigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("reward", models.FloatField(default=0)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "slot_id",
                        "time",
                        "bucket_id",
                        "position",
                        "article",
                        "reason",
                        "muted",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("bucket_id", models.IntegerField()),
                ("position", models.SmallIntegerField()),
                ("article", models.CharField(max_length=500)),
                ("reason", models.SmallIntegerField()),
                ("muted", models.BooleanField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "site_id",
                        "time",
                        "name",
                        "detail",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("site_id", models.IntegerField()),
                ("time", models.BigIntegerField()),
                ("name", models.CharField(max_length=32)),
                ("detail", models.CharField(max_length=200)),
                ("count", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="UnknownId",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "site_id",
                        "cms_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("site_id", models.IntegerField()),
                ("cms_id", models.CharField(max_length=500)),
                ("last_seen", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "bucket",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="experiments.bucket",
                    ),
                ),
                ("lesson", models.BigIntegerField()),
                ("goal", models.JSONField()),
                ("state", models.BinaryField()),
                ("time", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="CandidateSet",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "slot_id",
                        "digest",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("slot_id", models.IntegerField()),
                ("digest", models.BigIntegerField()),
                ("articles", models.TextField()),
                ("offered", models.BooleanField()),
                ("last_used", models.BigIntegerField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["slot_id", "last_used"], name="experiments_slot_id_82b644_idx"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Experiment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(max_length=200, validators=[newsroom.validators.validate_id]),
                ),
                ("standing", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("running", "Running"),
                            ("stopped", "Stopped"),
                            ("decided", "Decided"),
                        ],
                        default="draft",
                        max_length=8,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("stopped_at", models.DateTimeField(blank=True, null=True)),
                (
                    "margin",
                    models.FloatField(
                        default=0.05,
                        help_text="The smallest lift that matters: 0.05 is 5%.",
                        validators=[
                            django.core.validators.MinValueValidator(0.001),
                            django.core.validators.MaxValueValidator(0.5),
                        ],
                    ),
                ),
                ("announced", models.JSONField(blank=True, default=list)),
                (
                    "slot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="experiments",
                        to="newsroom.slot",
                    ),
                ),
                (
                    "winner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="experiments.bucket",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="bucket",
            name="experiment",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="buckets",
                to="experiments.experiment",
            ),
        ),
        migrations.CreateModel(
            name="GreedyTopic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("bucket_id", models.IntegerField(default=0)),
                ("computed_at", models.DateTimeField()),
                ("ranking", models.JSONField()),
                (
                    "slot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="greedy_topics",
                        to="newsroom.slot",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HeadlineTest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=1000)),
                ("image_url", models.CharField(blank=True, max_length=2000)),
                ("has_images", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("winner", "Winner"),
                            ("no_difference", "No real difference"),
                            ("stopped", "Stopped"),
                            ("retired", "Retired"),
                        ],
                        default="running",
                        max_length=16,
                    ),
                ),
                ("created_by", models.CharField(max_length=200)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("deadline", models.DateTimeField()),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("serving", models.BooleanField(default=True)),
                ("rounds", models.JSONField(default=list)),
                ("views_learned", models.BigIntegerField(default=0)),
                (
                    "article",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="headline_tests",
                        to="newsroom.article",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="FirstSight",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "reader",
                        "test_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("reader", models.BigIntegerField()),
                ("page", models.BigIntegerField()),
                ("slot_id", models.IntegerField()),
                (
                    "test",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="experiments.headlinetest",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Insight",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("segment", models.SmallIntegerField()),
                ("first_day", models.DateField()),
                ("day", models.DateField()),
                ("description", models.TextField()),
                ("readers", models.BigIntegerField()),
                ("performance", models.FloatField()),
                ("average", models.FloatField()),
                ("articles", models.JSONField(default=list)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("done", "Done"),
                            ("dismissed", "Dismissed"),
                            ("lapsed", "Lapsed"),
                        ],
                        default="open",
                        max_length=9,
                    ),
                ),
                ("decided_by", models.CharField(blank=True, max_length=200)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="insights",
                        to="newsroom.site",
                    ),
                ),
            ],
            options={
                "ordering": ["-day", "-pk"],
            },
        ),
        migrations.CreateModel(
            name="Phase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("holdout", models.FloatField()),
                ("ranges", models.JSONField()),
                ("goal", models.JSONField()),
                (
                    "experiment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="phases",
                        to="experiments.experiment",
                    ),
                ),
                (
                    "holdout_bucket",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="experiments.bucket",
                    ),
                ),
                (
                    "slot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="phases",
                        to="newsroom.slot",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Pick",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "time",
                        "page",
                        "slot_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("time", models.BigIntegerField()),
                ("page", models.BigIntegerField()),
                ("slot_id", models.IntegerField()),
                ("reader", models.BigIntegerField(default=0)),
                ("served", models.TextField()),
                ("seen", models.IntegerField()),
                ("clicked", models.IntegerField()),
                ("muted", models.IntegerField()),
                ("extra", models.TextField()),
                ("client", models.SmallIntegerField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("reader", 0), _negated=True),
                        fields=["reader"],
                        name="pick_reader",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ReaderAttributes",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "site_id",
                        "reader",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("site_id", models.IntegerField()),
                ("reader", models.BigIntegerField()),
                ("values", models.JSONField(db_column="attributes")),
                ("time", models.FloatField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["site_id", "time"], name="experiments_site_id_aa0cc7_idx")
                ],
            },
        ),
        migrations.CreateModel(
            name="Segmentation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("segments", models.PositiveSmallIntegerField(default=10)),
                ("themes", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("days", models.PositiveSmallIntegerField(default=14)),
                ("rules", models.JSONField(blank=True, default=list)),
                ("spark", models.JSONField(blank=True, null=True)),
                ("daily", models.BooleanField(default=True)),
                ("tried_at", models.DateTimeField(blank=True, null=True)),
                ("problem", models.TextField(blank=True)),
                ("perplexity", models.JSONField(blank=True, default=list)),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="segmentations",
                        to="newsroom.site",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Segment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("name", models.CharField(blank=True, max_length=200)),
                ("description", models.TextField(blank=True)),
                ("readers", models.BigIntegerField(default=0)),
                ("themes", models.JSONField(default=list)),
                ("favourites", models.JSONField(default=list)),
                ("signature", models.JSONField(default=dict)),
                ("retired_at", models.DateTimeField(blank=True, null=True)),
                (
                    "segmentation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="groups",
                        to="experiments.segmentation",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="SegmentDay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("segment", models.SmallIntegerField()),
                ("readers", models.BigIntegerField()),
                ("reward", models.FloatField()),
                ("squares", models.FloatField()),
                (
                    "site",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="newsroom.site",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SegmentVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("published_at", models.DateTimeField(blank=True, null=True)),
                ("stamp", models.CharField(max_length=32)),
                ("readers", models.BigIntegerField(default=0)),
                ("erased", models.JSONField(default=list)),
                ("report", models.JSONField(default=dict)),
                (
                    "segmentation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="experiments.segmentation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SegmentShard",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.SmallIntegerField()),
                ("members", models.BinaryField()),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shards",
                        to="experiments.segmentversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoryDay",
            fields=[
                ("slot_id", models.IntegerField()),
                ("time", models.BigIntegerField()),
                ("views", models.BigIntegerField(default=0)),
                ("clicks", models.BigIntegerField(default=0)),
                ("reads", models.BigIntegerField(default=0)),
                ("engaged", models.BigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("reward", models.FloatField(default=0)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "slot_id",
                        "time",
                        "article",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("article", models.CharField(max_length=500)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["article", "time"], name="experiments_article_24eb72_idx")
                ],
            },
        ),
        migrations.CreateModel(
            name="StoryHour",
            fields=[
                ("slot_id", models.IntegerField()),
                ("time", models.BigIntegerField()),
                ("views", models.BigIntegerField(default=0)),
                ("clicks", models.BigIntegerField(default=0)),
                ("reads", models.BigIntegerField(default=0)),
                ("engaged", models.BigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("reward", models.FloatField(default=0)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "slot_id",
                        "time",
                        "bucket_id",
                        "position",
                        "article",
                        "pinned",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("bucket_id", models.IntegerField()),
                ("position", models.SmallIntegerField()),
                ("article", models.CharField(max_length=500)),
                ("pinned", models.BooleanField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["article", "time"], name="experiments_article_512d42_idx")
                ],
            },
        ),
        migrations.CreateModel(
            name="StorySegmentDay",
            fields=[
                ("slot_id", models.IntegerField()),
                ("time", models.BigIntegerField()),
                ("views", models.BigIntegerField(default=0)),
                ("clicks", models.BigIntegerField(default=0)),
                ("reads", models.BigIntegerField(default=0)),
                ("engaged", models.BigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("reward", models.FloatField(default=0)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "slot_id",
                        "time",
                        "article",
                        "segment",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("article", models.CharField(max_length=500)),
                ("segment", models.SmallIntegerField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["article", "time"], name="experiments_article_1154c5_idx")
                ],
            },
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("simulate", "Compare policies"),
                            ("tune", "Find the best settings"),
                            ("replay", "Replay real traffic"),
                        ],
                        max_length=8,
                    ),
                ),
                ("options", models.JSONField(default=dict)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("refused", "No answer"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="waiting",
                        max_length=9,
                    ),
                ),
                ("progress", models.FloatField(default=0)),
                ("result", models.JSONField(default=dict)),
                ("message", models.TextField(blank=True)),
                ("asked_by", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "slot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="studies",
                        to="newsroom.slot",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "studies",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Variant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                (
                    "title",
                    models.CharField(
                        blank=True, max_length=1000, validators=[newsroom.validators.validate_id]
                    ),
                ),
                (
                    "image_url",
                    models.CharField(
                        blank=True,
                        max_length=2000,
                        validators=[newsroom.validators.validate_http_url],
                    ),
                ),
                ("removed", models.BooleanField(default=False)),
                ("share", models.FloatField(default=0)),
                ("chance_best", models.FloatField(blank=True, null=True)),
                ("lift", models.FloatField(blank=True, null=True)),
                ("low", models.FloatField(blank=True, null=True)),
                ("high", models.FloatField(blank=True, null=True)),
                (
                    "test",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="variants",
                        to="experiments.headlinetest",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.AddField(
            model_name="headlinetest",
            name="kept",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="experiments.variant",
            ),
        ),
        migrations.CreateModel(
            name="VariantRound",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "variant_id",
                        "round",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("round", models.IntegerField()),
                ("views", models.BigIntegerField()),
                ("clicks", models.BigIntegerField()),
                ("reward", models.FloatField()),
                ("squares", models.FloatField()),
                (
                    "variant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="counts",
                        to="experiments.variant",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="experiment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "running")),
                fields=("slot", "standing"),
                name="one_running_experiment",
            ),
        ),
        migrations.AddConstraint(
            model_name="greedytopic",
            constraint=models.UniqueConstraint(fields=("slot", "bucket_id"), name="one_greedy"),
        ),
        migrations.AddConstraint(
            model_name="phase",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)), fields=("slot",), name="one_open_phase"
            ),
        ),
        migrations.AddConstraint(
            model_name="segmentation",
            constraint=models.UniqueConstraint(fields=("site", "key"), name="one_segmentation"),
        ),
        migrations.AddConstraint(
            model_name="segment",
            constraint=models.UniqueConstraint(
                fields=("segmentation", "number"), name="one_segment"
            ),
        ),
        migrations.AddConstraint(
            model_name="segmentday",
            constraint=models.UniqueConstraint(
                fields=("site", "day", "segment"), name="one_segment_day"
            ),
        ),
        migrations.AddConstraint(
            model_name="segmentversion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("published_at__isnull", False)),
                fields=("segmentation",),
                name="one_published_version",
            ),
        ),
        migrations.AddConstraint(
            model_name="segmentshard",
            constraint=models.UniqueConstraint(fields=("version", "number"), name="one_shard"),
        ),
        migrations.AddConstraint(
            model_name="variant",
            constraint=models.UniqueConstraint(fields=("test", "number"), name="one_variant"),
        ),
        migrations.AddConstraint(
            model_name="headlinetest",
            constraint=models.UniqueConstraint(
                condition=models.Q(("serving", True)), fields=("article",), name="one_serving_test"
            ),
        ),
    ]
