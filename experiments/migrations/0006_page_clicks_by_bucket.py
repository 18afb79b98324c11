from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0005_headline_results"),
    ]

    operations = [
        migrations.AddField(
            model_name="buckethour",
            name="page_clicks",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.RunSQL(
            """UPDATE experiments_buckethour SET page_clicks = COALESCE((
                SELECT SUM(a.page_clicks) FROM experiments_audiencehour a
                WHERE a.slot_id = experiments_buckethour.slot_id
                  AND a.time = experiments_buckethour.time
                  AND a.phase_id = experiments_buckethour.phase_id
                  AND a.bucket_id = experiments_buckethour.bucket_id
            ), 0) WHERE NOT pinned""",
            migrations.RunSQL.noop,
        ),
    ]
