import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

# Seconds and tallies gain fields that only the frames can give, so all that was computed is computed again.
ANALYSE_AGAIN = """
    TRUNCATE soundscape_minute, soundscape_rollup, soundscape_latest;
    INSERT INTO ingest_pending (sensor_id, start_s, end_s)
    SELECT DISTINCT sensor_id, piece * 600, piece * 600 + 600
    FROM ingest_block, generate_series(start_us / 600000000, (end_us - 1) / 600000000) AS piece;
"""
# The blobs are compressed already, and are read in bulk: they stay in their rows, as they are.
KEEP_INLINE = [
    f"ALTER TABLE soundscape_{table} SET (toast_tuple_target = 8160)" for table in ("minute", "rollup", "latest")
]
KEEP_INLINE.append("ALTER TABLE soundscape_latest SET (fillfactor = 50)")


def tallied(model: str) -> list[migrations.AddField]:
    fields = {
        "sums": {},
        "versions": {"help_text": "Of the models that judged it."},
        "histogram": {},
        "histogram_z": {},
    }
    return [migrations.AddField(model, name, models.BinaryField(**options)) for name, options in fields.items()]  # type: ignore[call-overload]


def person(name: str) -> models.ForeignKey:
    return models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, blank=True, null=True, related_name="+", verbose_name=name
    )


class Migration(migrations.Migration):
    dependencies = [
        ("soundscape", "0001_initial"),
        ("ingest", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RunSQL([ANALYSE_AGAIN, "SET CONSTRAINTS ALL IMMEDIATE", *KEEP_INLINE]),
        migrations.RemoveField("latest", "summary"),
        migrations.RemoveField("rollup", "tally"),
        *tallied("latest"),
        *tallied("rollup"),
        migrations.AddField("rollup", "spectrum", models.BinaryField()),
        migrations.AlterField("rollup", "unit", models.CharField(db_collation="C", max_length=2)),
        migrations.AddField(
            "latest", "periods", models.CharField(help_text="And their day, evening and night.", max_length=12)
        ),
        migrations.AlterField(
            "latest",
            "start_s",
            models.BigIntegerField(help_text="Of the tally: a minute before its end, or a later placement."),
        ),
        migrations.AlterField("latest", "end_s", models.BigIntegerField(help_text="Of the tally.")),
        migrations.AlterField(
            "latest", "rolled_s", models.BigIntegerField(help_text="Every unit that ends by this has its rollup.")
        ),
        migrations.AlterField(
            "latest", "timezone", models.CharField(help_text="The zone of those units.", max_length=64)
        ),
        migrations.CreateModel(
            "Exclusion",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.DateTimeField(verbose_name="start")),
                ("end", models.DateTimeField(verbose_name="end")),
                ("reason", models.CharField(max_length=300, verbose_name="reason")),
                ("made_at", models.DateTimeField(auto_now_add=True, verbose_name="made at")),
                ("lifted_at", models.DateTimeField(blank=True, null=True, verbose_name="lifted at")),
                ("made_by", person("made by")),
                ("lifted_by", person("lifted by")),
                (
                    "sensor",
                    models.ForeignKey(
                        "sensors.sensor",
                        django.db.models.deletion.CASCADE,
                        related_name="exclusions",
                        verbose_name="sensor",
                    ),
                ),
            ],
            options={"ordering": ["start"], "verbose_name": "exclusion", "verbose_name_plural": "exclusions"},
        ),
    ]
