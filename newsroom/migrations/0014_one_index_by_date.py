from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("newsroom", "0013_sign_on_and_chat")]

    operations = [migrations.RemoveIndex("article", "newsroom_ar_site_id_44c905_idx")]
