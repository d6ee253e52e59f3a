from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("gateways", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="broker",
            name="private_allowed",
            field=models.BooleanField(
                default=False,
                help_text="Only an administrator can allow this. It ends if anyone else changes the host or the port.",
                verbose_name="may be on a private network",
            ),
        ),
    ]
