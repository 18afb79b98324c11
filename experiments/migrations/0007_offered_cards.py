from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("experiments", "0006_page_clicks_by_bucket")]

    operations = [
        migrations.AddField("candidateset", "cards", models.TextField(db_default="")),
        migrations.AddField("candidateset", "first_used", models.BigIntegerField(db_default=0)),
    ]
