import numpy as np
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from apps.sensors.models import Sensor, Site
from apps.soundscape import named, stored
from ml.discovery.components import Components

MAX_SOURCES = 8  # of a site: each adds to the work on every second of its sensors


class Factorised(models.Model):
    factors = models.JSONField(help_text="The fields of `Components`.")

    class Meta:
        abstract = True

    @property
    def components(self) -> Components:
        return Components.from_json(self.factors)


class Catalogue(Factorised):
    """What the last run found at a sensor."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, related_name="catalogue")
    start_s = models.BigIntegerField()
    end_s = models.BigIntegerField()
    covered_s = models.IntegerField()
    sounds = models.JSONField(help_text="The figures of each component that recurs.")
    left_out = models.JSONField(help_text="The exclusions that the run knew of.")
    undone = models.BooleanField(default=False, help_text="Frames of its period have been taken back since.")

    class Meta:
        default_permissions = ("add",)
        verbose_name = _("catalogue of recurring sounds")

    def __str__(self) -> str:
        return f"recurring sounds of {self.sensor_id}"

    @property
    def is_outdated(self) -> bool:
        """Whether it rests on frames that no longer count."""
        return self.undone or any(
            start_s < self.end_s and self.start_s < end_s and [start_s, end_s] not in self.left_out
            for _, start_s, end_s in stored.exclusions([self.sensor_id])
        )


class Source(Factorised):
    """A recurring sound that has a name. It keeps the components that it was found among, so it outlives their run."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="named_sources")
    name = models.CharField(_("name"), max_length=60)
    found_at = models.ForeignKey(Sensor, models.SET_NULL, null=True, related_name="+")
    component = models.PositiveSmallIntegerField()

    class Meta:
        ordering = ["pk"]
        default_permissions = ("add", "change", "delete")
        constraints = [models.UniqueConstraint(fields=["site", "name"], name="one_source_of_a_name")]
        verbose_name = _("named source")

    def __str__(self) -> str:
        return self.name

    @property
    def key(self) -> str:
        return f"{named.PREFIX}{self.pk}"

    def heard_db(self, energy: np.ndarray) -> np.ndarray:
        """(seconds,): its level, and NaN where it is not heard."""
        return self.components.heard_db(energy)[:, self.component]


class Trace(models.Model):
    """A named source at a sensor, through a quarter of an hour. Exclusions apply as it is read."""

    pk = models.CompositePrimaryKey("source_id", "sensor_id", "start_s")
    source = models.ForeignKey(Source, models.CASCADE, related_name="traces", db_index=False)
    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="traces")
    start_s = models.BigIntegerField()
    stamp = models.BigIntegerField(help_text="Of the blocks that it was made from; negative while it is unfinished.")
    covered_s = models.SmallIntegerField()
    heard_s = models.SmallIntegerField()
    energy = models.FloatField()
    seconds = models.BinaryField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"trace {self.start_s}"


class Fingerprint(models.Model):
    """The spectral peaks of a UTC hour. It is made only for a search, and can always be made again."""

    pk = models.CompositePrimaryKey("sensor_id", "start_s")
    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="fingerprints", db_index=False)
    start_s = models.BigIntegerField()
    stamp = models.BigIntegerField(help_text="Of the blocks that it was made from.")
    made_at = models.DateTimeField(db_default=Now())
    peaks = models.BinaryField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"fingerprint {self.start_s}"
