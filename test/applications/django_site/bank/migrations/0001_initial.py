from django.db import migrations, models


class Migration(migrations.Migration):
    """The second operation rewrites the table."""

    operations = [
        migrations.CreateModel("Account", [("id", models.AutoField(primary_key=True)),
                                           ("balance", models.IntegerField())]),
        migrations.AlterField("Account", "balance", models.BigIntegerField())]
