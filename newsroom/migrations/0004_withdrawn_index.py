from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("newsroom", "0003_takedowns_and_time_zones")]

    operations = [
        migrations.RemoveIndex("article", "withdrawn"),
        migrations.AddIndex(
            "article",
            models.Index(
                fields=["site", "withdrawn_at"],
                condition=models.Q(withdrawn_at__isnull=False),
                name="withdrawn",
            ),
        ),
    ]
