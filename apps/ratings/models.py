from typing import Any
from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.ratings.scales import KEYS, SCALES, TOP
from apps.sensors.models import Sensor, Site


class Survey(models.Model):
    """What a site asks its visitors. A site with none asks nothing, and shows no ratings."""

    site = models.OneToOneField(Site, models.CASCADE, related_name="survey", verbose_name=_("site"))
    on_site = models.BooleanField(
        _("ask on site"), default=True, help_text=_("Visitors scan a sensor's QR code, and rate what they hear there.")
    )
    scenes = models.BooleanField(
        _("ask about scenes"), default=False, help_text=_("Visitors rate a synthesized scene, from anywhere.")
    )

    class Meta:
        verbose_name = _("survey")
        verbose_name_plural = _("surveys")

    def __str__(self) -> str:
        return str(self.site)

    def asks(self, kind: str, sensor: Sensor) -> bool:
        return sensor.state == Sensor.State.ACTIVE and (self.on_site if kind == Rating.Kind.ON_SITE else self.scenes)


def _answer(key: str) -> Any:
    return models.PositiveSmallIntegerField(SCALES[KEYS.index(key)].label, null=True, blank=True)


class Rating(models.Model):
    """One visitor's answers. Nothing here says who gave them, nor links two of them."""

    class Kind(models.TextChoices):
        ON_SITE = "on_site", _("On site")
        SCENE = "scene", _("Synthesized scene")

    id = models.UUIDField(primary_key=True, default=uuid4)  # drawn for each form, so one sent twice counts once
    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="ratings", db_index=False, verbose_name=_("sensor"))
    kind = models.CharField(_("kind"), max_length=8, choices=Kind)
    day = models.DateField(_("answered on"))
    start_s = models.BigIntegerField()  # of the sound that was rated
    end_s = models.BigIntegerField()
    pleasantness = _answer("pleasantness")
    liveliness = _answer("liveliness")
    interest = _answer("interest")
    calmness = _answer("calmness")
    loudness = _answer("loudness")
    traffic = _answer("traffic")
    voices = _answer("voices")
    birds = _answer("birds")

    class Meta:
        ordering = ["-day", "-start_s", "id"]
        verbose_name = _("rating")
        verbose_name_plural = _("ratings")
        default_permissions = ["view", "delete"]
        indexes = [models.Index(fields=["sensor", "day"], name="ratings_of_a_day")]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(**{f"{key}__lte": TOP for key in KEYS}), name="answers_on_the_scale"
            )
        ]

    def __str__(self) -> str:
        return f"{self.sensor}, {self.day}"
