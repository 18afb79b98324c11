from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0004_muted_minutes"),
    ]

    operations = [
        migrations.AddField(
            model_name="headlinetest",
            name="overruled",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="variant",
            name="earlier_lift",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="headlinetest",
            name="status",
            field=models.CharField(
                choices=[
                    ("running", "Running"),
                    ("winner", "Winner"),
                    ("likely", "Likely best"),
                    ("no_difference", "No difference shown"),
                    ("stopped", "Stopped"),
                    ("retired", "Retired"),
                ],
                default="running",
                max_length=16,
            ),
        ),
    ]
