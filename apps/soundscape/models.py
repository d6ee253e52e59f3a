import math
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.ingest.models import Pending
from apps.ingest.storing import hold
from apps.sensors.models import Sensor, Site
from ml.acoustics.frames import US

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


class Tallied(models.Model):
    """One row of `Tallies`, as `codec.pack_tallies` gives it."""

    sums = models.BinaryField()
    versions = models.BinaryField(help_text="Of the models that judged it.")
    histogram = models.BinaryField()
    histogram_z = models.BinaryField()

    class Meta:
        abstract = True


class Rollup(Tallied):
    """The tally of a unit of a site's `Calendar` that is over, and that has data."""

    pk = models.CompositePrimaryKey("sensor_id", "unit", "start_s")
    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="rollups", db_index=False)
    unit = models.CharField(max_length=2, db_collation="C")
    start_s = models.BigIntegerField()
    spectrum = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.unit} {self.start_s}"


class Latest(Tallied):
    """Where a sensor's analysis stands, and the tally of its last minute of data."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="latest")
    start_s = models.BigIntegerField(help_text="Of the tally: a minute before its end, or a later placement.")
    end_s = models.BigIntegerField(help_text="Of the tally.")
    newest_s = models.BigIntegerField(help_text="The end of all that is analysed; later, if a clock ran ahead.")
    stale_at_s = models.BigIntegerField(help_text="If nothing newer has come by then, the sensor is silent.")
    rolled_s = models.BigIntegerField(help_text="Every unit that ends by this has its rollup.")
    timezone = models.CharField(max_length=64, help_text="The zone of those units.")
    periods = models.CharField(max_length=12, help_text="And their day, evening and night.")

    def __str__(self) -> str:
        return f"latest of {self.sensor_id}"


class Exclusion(models.Model):
    """Time that counts in no figure until it is lifted. Its frames stay."""

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="exclusions", verbose_name=_("sensor"))
    start = models.DateTimeField(_("start"))
    end = models.DateTimeField(_("end"))
    reason = models.CharField(_("reason"), max_length=300)
    made_at = models.DateTimeField(_("made at"), auto_now_add=True)
    made_by = models.ForeignKey(
        User, models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("made by")
    )
    lifted_at = models.DateTimeField(_("lifted at"), null=True, blank=True)
    lifted_by = models.ForeignKey(
        User, models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("lifted by")
    )

    class Meta:
        ordering = ["start"]
        verbose_name = _("exclusion")
        verbose_name_plural = _("exclusions")

    def __str__(self) -> str:
        return self.reason

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        before = Exclusion.objects.filter(pk=self.pk).first()
        super().save(*args, **kwargs)
        self._retally()
        if before and (before.sensor_id, before.span_s) != (self.sensor_id, self.span_s):
            before._retally()

    @transaction.atomic
    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        self._retally()
        return super().delete(*args, **kwargs)

    def clean(self) -> None:
        if self.start and self.end and self.end <= self.start:
            raise ValidationError(_("The end must be after the start."))

    @property
    def span_s(self) -> tuple[int, int]:
        return math.floor(self.start.timestamp()), math.ceil(self.end.timestamp())

    def _retally(self) -> None:
        """Wherever there are seconds, or frames that a worker may be tallying this moment."""
        hold(self.sensor_id)  # or frames could come and be tallied between this search and the commit
        start_s, end_s = self.span_s
        waiting = Pending.objects.filter(sensor=self.sensor_id, end_s__gt=start_s, start_s__lt=end_s)
        spans_s = list(waiting.values_list("start_s", "end_s"))
        minutes = Minute.objects.filter(sensor=self.sensor_id, start_s__gt=start_s - 60, start_s__lt=end_s)
        spans_s += [(minute, minute + 60) for minute in minutes.values_list("start_s", flat=True)]
        Pending.mark(self.sensor_id, [(first * US, last * US) for first, last in spans_s], retally=True)


class SiteModel(models.Model):
    """A presence model that was adapted to one site. The one that was accepted last is live."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="presence_models", verbose_name=_("site"))
    version = models.CharField(_("version"), max_length=20)
    graph = models.BinaryField()
    card = models.BinaryField()
    method = models.CharField(_("method"), max_length=30)
    minutes = models.FloatField(help_text="Of the frames that it learnt from and was scored on.")
    with_recordings = models.BooleanField()
    scores = models.JSONField(help_text="Its own as `adapted`, and as `current` those of the one it was compared with.")
    compared_with = models.CharField(max_length=20)
    made_at = models.DateTimeField(_("made at"), auto_now_add=True)
    made_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    accepted_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-made_at"]
        constraints = [models.UniqueConstraint(fields=["site", "version"], name="one_model_of_a_version")]
        default_permissions = ()
        verbose_name = _("adapted model")
        verbose_name_plural = _("adapted models")

    def __str__(self) -> str:
        return self.version

    @property
    def is_live(self) -> bool:
        return bool(
            self.accepted_at and not self.site.presence_models.filter(accepted_at__gt=self.accepted_at).exists()
        )

    def accept(self) -> None:
        self.accepted_at = timezone.now()
        self.save(update_fields=["accepted_at"])

    def withdraw(self) -> None:
        """If it was live, the one that was accepted before it is again, or else the general one."""
        self.accepted_at = None
        self.save(update_fields=["accepted_at"])
