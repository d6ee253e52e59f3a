import time

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.ingest.models import Thinned
from apps.sensors.models import Site

_DAYS = [MinValueValidator(Thinned.MIN_AGE_S // 86_400), MaxValueValidator(36_500)]


class Retention(models.Model):
    """A site's choice to thin its old frames. A site with none keeps everything."""

    site = models.OneToOneField(Site, models.CASCADE, related_name="retention", verbose_name=_("site"))
    seconds_after_days = models.PositiveIntegerField(
        _("thin to 1 s after (days)"),
        null=True,
        blank=True,
        validators=_DAYS,
        help_text=_("Older frames that are shorter than a second become one frame a second. Empty means never."),
    )
    summaries_after_days = models.PositiveIntegerField(
        _("keep only summaries after (days)"),
        null=True,
        blank=True,
        validators=_DAYS,
        help_text=_("Older frames are deleted, and the figures computed from them stay. Empty means never."),
    )

    class Meta:
        verbose_name = _("retention rule")
        verbose_name_plural = _("retention rules")
        ordering = ["site__name"]

    def __str__(self) -> str:
        return str(self.site)

    def clean(self) -> None:
        seconds, summaries = self.seconds_after_days, self.summaries_after_days
        if seconds and summaries and summaries <= seconds:
            raise ValidationError(_("Frames must be thinned to 1 s before they are deleted, or not at all."))

    def before_s(self, *, drop: bool) -> int:
        """Frames that end by this are thinned, or dropped. It moves by whole hours, so that blocks come out full."""
        days = self.summaries_after_days if drop else self.seconds_after_days
        return int(time.time()) // 3600 * 3600 - days * 86_400 if days else 0
