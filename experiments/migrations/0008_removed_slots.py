from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0007_offered_cards"),
    ]

    operations = [
        migrations.CreateModel(
            name="RemovedSlot",
            fields=[
                ("id", models.IntegerField(primary_key=True, serialize=False)),
            ],
        ),
    ]
