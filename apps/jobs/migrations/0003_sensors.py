from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_queue"), ("sensors", "0003_labels")]

    operations = [
        migrations.AddField(
            "job",
            "sensors",
            models.ManyToManyField("sensors.sensor", related_name="+", help_text="Those that its files tell of."),
        ),
    ]
