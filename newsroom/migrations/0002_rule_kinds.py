from django.db import migrations, models

import newsroom.rule_kinds


class Migration(migrations.Migration):
    dependencies = [("newsroom", "0001_initial")]

    operations = [
        migrations.AlterField(
            "rule", "kind", models.CharField(choices=newsroom.rule_kinds.choices, max_length=16)
        ),
        migrations.AlterField("rule", "value", models.FloatField(blank=True, null=True)),
    ]
