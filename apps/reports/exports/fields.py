"""The columns of an export, with their units and meanings. Files are in English, whoever asks for them."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

import polars as pl
from django.utils import translation

from apps.soundscape.indicators import INDICATORS, REPORTED_SOURCES

TYPES = {"string": pl.String(), "datetime": pl.Datetime("ms", "UTC"), "double": pl.Float64(), "integer": pl.Int64()}
MIN_RATED_S = 45  # pleasantness was established on scenes of this length
SHARE = "share, 0 to 1"


@dataclass(frozen=True)
class Field:
    name: str
    unit: str | None
    description: str
    type: str = "double"

    def describe(self) -> dict[str, str | None]:
        return asdict(self)


def band_name(band_hz: float) -> str:
    return f"band_{band_hz:g}_hz_db".replace(".", "_")


def fields_of(step_s: float, bands_hz: Iterable[float]) -> list[Field]:
    """Steps are too short for some indicators to mean anything."""
    with translation.override("en"):
        fields = [*_WHERE_AND_WHEN, *_levels(), *(_spread() if step_s > 1 else ())]
        fields += _day_periods() if step_s > 3600 else ()
        fields += _sources(counted=step_s > 1)
        fields += _impression() if step_s >= MIN_RATED_S else ()
    bands = [Field(band_name(hz), "dB", f"The unweighted average level in the {hz:g} Hz band.") for hz in bands_hz]
    width = Field("band_width", None, "Whether the bands are thirds (third) or whole octaves (octave).", "string")
    return [*fields, _MODEL, *([width, *bands] if bands else ())]


_WHERE_AND_WHEN = (
    Field("sensor", None, "The sensor's ID.", "string"),
    Field("name", None, "The sensor's name.", "string"),
    Field("start", None, "The start of the step, in UTC.", "datetime"),
    Field("end", None, "The end of the step, which is not part of it, in UTC.", "datetime"),
    Field("local_start", None, "The start on the site's clocks, which repeat an hour when they go back.", "string"),
    Field("lon", "degrees east, WGS 84", "Where the sensor stood in this step."),
    Field("lat", "degrees north, WGS 84", "Where the sensor stood in this step."),
    Field("height_m", "m", "Its height above the ground."),
    Field("calibration_db", "dB", "The offset that was added to every level in this row."),
    Field("covered_s", "s", "The time that was measured and counted."),
    Field("coverage", SHARE, "That time, as a share of the step's hours and days that were asked for."),
    Field("excluded_s", "s", "The time that was measured, but that staff excluded."),
    Field("weather_s", "s", "The counted time that was spoiled by wind or rain."),
)
_MODEL = Field("model", None, "The version of the model that judged the sources; several, if it changed.", "string")


def _indicator(key: str) -> Field:
    indicator = INDICATORS[key]
    unit = {"%": SHARE, "/ 10": "score, 0 to 10", "sones": "sone"}.get(str(indicator.unit), str(indicator.unit))
    return Field(key, unit, str(indicator.explanation))


def _levels() -> list[Field]:
    return [
        *map(_indicator, ("laeq_db", "lceq_db")),
        Field("leq_db", "dB", "The unweighted average level."),
        _indicator("lamax_db"),
        Field("lamax_period_s", "s", "The length of that moment."),
        _indicator("loudness_sone"),
    ]


def _spread() -> list[Field]:
    return [
        *map(_indicator, ("la10_db", "la50_db", "la90_db", "intermittency_ratio")),
        Field("loud_events", "count", str(INDICATORS["loud_events_per_hour"].explanation), "integer"),
    ]


def _day_periods() -> list[Field]:
    return [
        *map(_indicator, ("lden_db", "lday_db", "levening_db", "lnight_db")),
        Field("traffic_lden_db", "dB(A)", "The estimated Lden of the traffic alone."),
        Field("day_covered_s", "s", "The time that was measured by day."),
        Field("evening_covered_s", "s", "The time that was measured in the evening."),
        Field("night_covered_s", "s", "The time that was measured at night."),
    ]


def _sources(*, counted: bool) -> list[Field]:
    return [
        Field("presence_covered_s", "s", "The time in which sources could be judged."),
        *(_indicator(f"presence_{source}") for source in REPORTED_SOURCES),
        *(
            Field(
                f"{source}_laeq_db", "dB(A)", f"The estimated level of {source} alone. It means little if hardly heard."
            )
            for source in REPORTED_SOURCES
        ),
        *(
            Field(
                f"events_{source}", "count", f"The events of this source that start in the step: {source}.", "integer"
            )
            for source in REPORTED_SOURCES
            if counted
        ),
    ]


def _impression() -> list[Field]:
    kinds = "quiet_street, noisy_street, very_noisy_street, park or square"
    return [_indicator("pleasantness"), Field("ambiance", None, f"What most minutes sound like: {kinds}.", "string")]
