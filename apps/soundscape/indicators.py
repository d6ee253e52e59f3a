"""Each indicator's name, unit, meaning, scale and colours. Pages, legends, reports and exports all read them here."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from django.utils.functional import Promise
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from ml.presence.model import current_model
from ml.sources import SOURCES

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

SOURCE_LABELS = {
    "traffic": _("Traffic"),
    "voices": _("Voices"),
    "birds": _("Birds"),
    "construction": _("Construction"),
    "siren": _("Sirens"),
    "horn": _("Horns"),
    "rail": _("Trains"),
    "aircraft": _("Aircraft"),
    "music": _("Music"),
    "dog": _("Dogs"),
    "bell": _("Bells"),
    "rain": _("Rain"),
    "wind": _("Wind"),
}
# The first three differ for colour-blind readers too. The others always come with their name.
SOURCE_COLOURS = {
    "traffic": "#d55e00",
    "voices": "#5b63d3",
    "birds": "#009e73",
    "construction": "#b8860b",
    "siren": "#d6336c",
    "horn": "#a8558f",
    "rail": "#7a6a53",
    "aircraft": "#4d7ea8",
    "music": "#9b51e0",
    "dog": "#9c6644",
    "bell": "#8a9a1b",
    "rain": "#2b8cbe",
    "wind": "#708090",
}
AMBIANCE_LABELS = {
    "park": _("a park"),
    "quiet_street": _("a quiet street"),
    "noisy_street": _("a noisy street"),
    "very_noisy_street": _("a very noisy street"),
    "square": _("a square"),
}
REPORTED_SOURCES = tuple(source for source, reported in zip(SOURCES, current_model().reported, strict=True) if reported)
LOUD = ("#fdf6d3", "#fbd07a", "#f3924d", "#d5504a", "#932462", "#43124f")


@dataclass(frozen=True)
class Indicator:
    key: str  # its flat name, as in GeoJSON and exports
    label: "StrOrPromise"
    unit: "StrOrPromise"  # of the value times `factor`
    explanation: "StrOrPromise"
    low: float
    high: float
    colours: tuple[str, ...] = LOUD  # evenly from `low` to `high`; lightness changes one way, for colour-blind readers
    factor: float = 1  # from the value to what is shown
    digits: int = 0
    group: str = "levels"  # or "impression", "sources", "pattern"
    covered_by: str = "covered_s"  # the flat name of the seconds that it rests on

    def describe(self) -> dict[str, Any]:
        """For a page, in its language."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: str(value) if isinstance(value, Promise) else value for name, value in values.items()}


def _level(key: str, label: "StrOrPromise", explanation: "StrOrPromise", low: int = 30, **more: Any) -> Indicator:
    return Indicator(key, label, more.pop("unit", "dB(A)"), explanation, low, low + 50, **more)


def _presence(source: str) -> Indicator:
    rgb = bytes.fromhex(SOURCE_COLOURS[source][1:])
    # From nearly white, through the source's own colour, to nearly black.
    mixes = ((255, 0.93), (255, 0.6), (255, 0.25), (0, 0.12), (0, 0.52))
    colours = tuple("#" + bytes(round(c + (to - c) * part) for c in rgb).hex() for to, part in mixes)
    explanation = format_lazy(
        _("{source}: the share of the time in which this source is heard."), source=SOURCE_LABELS[source]
    )
    return Indicator(
        f"presence_{source}",
        SOURCE_LABELS[source],
        "%",
        explanation,
        0,
        100,
        colours,
        factor=100,
        group="sources",
        covered_by="presence_covered_s",
    )


_ALL = (
    Indicator(
        "pleasantness",
        _("Pleasantness"),
        "/ 10",
        _("How a passer-by would rate the sound, from unpleasant (0) to pleasant (10)."),
        0,
        10,
        ("#3b0f45", "#5d3a86", "#3f7aa0", "#3db392", "#a6dd6c", "#f4f3a1"),
        digits=1,
        group="impression",
        covered_by="presence_covered_s",
    ),
    _level("laeq_db", _("Noise level"), _("The average sound level, weighted as the ear hears it (LAeq).")),
    *map(_presence, REPORTED_SOURCES),
    _level("lamax_db", "LAmax", _("The level of the loudest moment."), 50),
    _level(
        "lceq_db",
        "LCeq",
        _("The average level with the bass kept in. Far above LAeq, it means rumble."),
        40,
        unit="dB(C)",
    ),
    _level("la10_db", "LA10", _("The level exceeded a tenth of the time: the louder moments.")),
    _level("la50_db", "LA50", _("The level exceeded half of the time.")),
    _level("la90_db", "LA90", _("The level exceeded nine tenths of the time: the background."), 20),
    _level("lden_db", "Lden", _("The level over the whole day, with 5 dB added in the evening and 10 dB at night.")),
    _level("lday_db", "Lday", _("The average level by day."), covered_by="day_covered_s"),
    _level("levening_db", "Levening", _("The average level in the evening."), covered_by="evening_covered_s"),
    _level("lnight_db", "Lnight", _("The average level at night."), 20, covered_by="night_covered_s"),
    _level(
        "traffic_laeq_db",
        _("Traffic level"),
        _("The estimated average level of the traffic alone."),
        covered_by="presence_covered_s",
    ),
    Indicator(
        "loudness_sone",
        _("Loudness"),
        _("sones"),
        _("How loud it feels, on average: twice the sones is twice as loud."),
        0,
        40,
        digits=1,
        group="impression",
        covered_by="loudness_covered_s",
    ),
    Indicator(
        "intermittency_ratio",
        _("Intermittency"),
        "%",
        _("The share of the sound's energy that comes in peaks, and not as a steady background."),
        0,
        100,
        factor=100,
        group="pattern",
    ),
    Indicator(
        "loud_events_per_hour",
        _("Loud events"),
        _("an hour"),
        _("How often the level rises to 70 dB(A) or more."),
        0,
        100,
        digits=1,
        group="pattern",
    ),
)
INDICATORS = {indicator.key: indicator for indicator in _ALL}
