"""The eight scales of Gontier 2020, section 2.2.3. Each runs from 0 to 10."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.soundscape.indicators import SOURCE_LABELS
from ml.sources import MAIN_SOURCES

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

TOP = 10


@dataclass(frozen=True)
class Scale:
    key: str
    label: "StrOrPromise"
    low: "StrOrPromise"
    high: "StrOrPromise"


IMPRESSIONS = (
    Scale("pleasantness", _("Pleasantness"), _("Unpleasant"), _("Pleasant")),
    Scale("liveliness", _("Liveliness"), _("Inert, amorphous"), _("Lively, eventful")),
    Scale("interest", _("Interest"), _("Boring, uninteresting"), _("Stimulating, interesting")),
    Scale("calmness", _("Calmness"), _("Agitated, chaotic"), _("Calm, tranquil")),
    Scale("loudness", _("Overall loudness"), pgettext_lazy("scale", "Quiet"), pgettext_lazy("scale", "Noisy")),
)
PRESENCES = tuple(Scale(source, SOURCE_LABELS[source], _("Never"), _("Continuously")) for source in MAIN_SOURCES)
SCALES = (*IMPRESSIONS, *PRESENCES)
KEYS = [scale.key for scale in SCALES]
PREDICTED = ["pleasantness", *MAIN_SOURCES]
