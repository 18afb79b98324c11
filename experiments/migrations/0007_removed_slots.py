from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0006_page_clicks_by_bucket"),
    ]

    operations = [
        migrations.CreateModel(
            name="RemovedSlot",
            fields=[
                ("id", models.IntegerField(primary_key=True, serialize=False)),
            ],
        ),
    ]
