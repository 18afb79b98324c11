from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("experiments", "0003_rename_models")]

    operations = [
        migrations.AddField("slotminute", name, models.BigIntegerField(db_default=0))
        for name in ("muted_views", "muted_clicks")
    ]
