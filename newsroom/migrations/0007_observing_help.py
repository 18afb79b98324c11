from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("newsroom", "0006_removed_sites"),
    ]

    operations = [
        migrations.AlterField(
            model_name="site",
            name="observe_only",
            field=models.BooleanField(
                default=False,
                help_text="Count the editors’ order. Only withdrawn and embargoed stories are removed.",
            ),
        ),
    ]
