from django.db import models
from django.dispatch import Signal

from apps.sensors.models import Sensor

latest_changed = Signal()  # sent with `sensors`, once their new latest states are committed


class Minute(models.Model):
    """The analysed seconds of one UTC minute."""

    pk = models.CompositePrimaryKey("sensor_id", "start_s")
    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="minutes", db_index=False)
    start_s = models.BigIntegerField()
    heard = models.IntegerField(help_text="A bit for each source that has an event in this minute.")
    seconds = models.BinaryField()

    def __str__(self) -> str:
        return f"minute {self.start_s}"


class Rollup(models.Model):
    """The tally of a local hour or day that is over."""

    HOUR, DAY = "h", "d"

    pk = models.CompositePrimaryKey("sensor_id", "unit", "start_s")
    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="rollups", db_index=False)
    unit = models.CharField(max_length=1)
    start_s = models.BigIntegerField()
    tally = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.unit} {self.start_s}"


class Latest(models.Model):
    """Where a sensor's analysis stands, and the summary of its last minute of data."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="latest")
    start_s = models.BigIntegerField(help_text="Of the summary: a minute before its end, or a later placement.")
    end_s = models.BigIntegerField(help_text="Of the summary.")
    newest_s = models.BigIntegerField(help_text="The end of all that is analysed; later, if a clock ran ahead.")
    stale_at_s = models.BigIntegerField(help_text="If nothing newer has come by then, the sensor is silent.")
    rolled_s = models.BigIntegerField(help_text="Every hour and day that ends by this has its rollup.")
    timezone = models.CharField(max_length=64, help_text="The zone of those hours and days.")
    summary = models.JSONField(help_text="As a visitor may see it.")

    def __str__(self) -> str:
        return f"latest of {self.sensor_id}"
