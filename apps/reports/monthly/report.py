"""The figures of a monthly report, as the API gives them and the page shows them."""

import math
import time
from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from django.utils.translation import gettext_lazy as _

from apps.reports import calendar, placements
from apps.reports.forms import DateField, Question, one_sensor
from apps.reports.monthly import verdicts
from apps.sensors.models import Sensor, Site
from apps.sensors.stamps import iso
from apps.soundscape import history, patterns
from apps.soundscape.models import Exclusion
from ml.acoustics.bands import to_db, to_energy
from ml.indicators.clock import PERIOD_NAMES, When, local_s, month_around, steps

MAX_CHARTED = 100  # sensors whose days make a site's chart
KEPT = (
    "laeq_db",
    "lamax_db",
    "la10_db",
    "la90_db",
    "covered_s",
    "weather_s",
    "excluded_s",
    "presence",
    "presence_covered_s",
    "presence_reason",
    "source_laeq_db",
    "pleasantness",
    "model",
)


class ReportQuestion(Question):
    sensor = one_sensor(label=_("Sensor"), required=False)
    month = DateField(label=_("Month"), input_formats=["%Y-%m"], required=False)


def months_with_data(site: Site, sensors: Sequence[Sensor]) -> list[date]:
    """From the newest back. With no data, this month."""
    now_s = int(time.time())
    spans_s = np.minimum(
        list(history.extents(sensor.pk for sensor in sensors).values()) or [(now_s, now_s + 1)], now_s + 1
    )
    first, months = calendar.date_at(site, spans_s.min()), [calendar.date_at(site, spans_s.max() - 1).replace(day=1)]
    while months[-1] > first:
        months.append(calendar.month_before(months[-1]))
    return months


def usual_month(site: Site, months: list[date]) -> date:
    """The last that is over, if there is one."""
    this = calendar.date_at(site, time.time()).replace(day=1)
    return next((month for month in months if month < this), months[0])


def compile_report(site: Site, sensors: Sequence[Sensor], month: date, *, single: bool, member: bool) -> dict[str, Any]:
    """A site's members also learn why periods were excluded."""
    start_s, end_s = month_around(site.zone, local_s(site.zone, month))
    lengths = history.calendar_of(site.timezone, site.periods)
    period_s = np.array([lengths.length_s(start_s, end_s, When(period)) for period in PERIOD_NAMES])
    places = _places(site, sensors, month, start_s, end_s, period_s, single=single)
    measured = list(dict.fromkeys(place["sensor"] for place in places if place["covered_s"]))
    by_slug = {sensor.slug: sensor for sensor in sensors}
    charted = [by_slug[slug] for slug in measured[:: math.ceil(len(measured) / MAX_CHARTED) or 1]]
    return {
        "site": site.slug,
        "sensor": sensors[0].slug if single else None,
        "month": f"{month:%Y-%m}",
        "start": iso(start_s),
        "end": iso(end_s),
        "is_over": end_s <= time.time(),
        "limits_db": verdicts.limits_of(site),
        "limits_are_indicative": not site.limits_db,
        "min_coverage": verdicts.MIN_COVERAGE,
        "places": places,
        "daily": _daily(site, charted, start_s, end_s),
        "hourly": _hourly(sensors[0], start_s, end_s) if single else None,
        "exclusions": _exclusions(sensors, start_s, end_s, member),
        "models": sorted({name for place in places if place["model"] for name in place["model"].split(", ")}),
        "pleasantness_model": site.pleasantness_name,
    }


def _places(
    site: Site, sensors: Sequence[Sensor], month: date, start_s: int, end_s: int, period_s: np.ndarray, *, single: bool
) -> list[dict[str, Any]]:
    """One for each place where a sensor stood, loudest first. Coverage is always of the whole month."""
    stays = [(sensor, *stay) for sensor in sensors for stay in sensor.stays(start_s, end_s)]
    summaries = history.summaries(site, [(sensor.pk, *span) for sensor, _, span in stays])
    earlier_s = local_s(site.zone, calendar.month_before(month))
    earlier = history.columns(
        site, [(sensor.pk, sensor.stays(earlier_s, span[0] + 1)[-1][1][0], span[0]) for sensor, _, span in stays]
    )
    comparable = np.where(
        earlier["covered_s"] >= verdicts.MIN_COVERAGE * (start_s - earlier_s), earlier["lden_db"], np.nan
    )
    places = []
    for (sensor, placement, span), summary, earlier_db in zip(stays, summaries, comparable.tolist(), strict=True):
        if not (single or summary["covered_s"] or summary["excluded_s"]) and sensor.state == Sensor.State.RETIRED:
            continue
        levels = verdicts.judge(site, summary, period_s)
        trend = (
            span[0] == start_s and levels["lden_db"]["coverage"] >= verdicts.MIN_COVERAGE and math.isfinite(earlier_db)
        )
        places.append(
            {
                "sensor": sensor.slug,
                "name": str(sensor),
                "start": iso(span[0]),
                "end": iso(span[1]),
                "lon": placement.position.x,
                "lat": placement.position.y,
                "coverage": min(summary["covered_s"] / (end_s - start_s), 1),
                "levels": levels,
                "lden_change_db": round(summary["lden_db"] - earlier_db, 1) if trend else None,
                **{name: summary[name] for name in KEPT},
                "placements": placements.describe_all(sensor, *span),
            }
        )
    return places if single else sorted(places, key=_loudness, reverse=True)


def _loudness(place: dict[str, Any]) -> list[float]:
    return [
        -math.inf if level is None else level for level in (place["levels"]["lden_db"]["level_db"], place["laeq_db"])
    ]


def _daily(site: Site, sensors: Sequence[Sensor], start_s: int, end_s: int) -> dict[str, Any]:
    """Each day's median over the sensors, which for one sensor is its own value."""
    days = steps(site.zone, start_s, end_s, "day")
    found = history.columns(site, [(sensor.pk, *day) for sensor in sensors for day in days])
    nominal_s = site.day_periods.hours().sum(axis=1) * 3600
    found["least_coverage"] = np.min(
        [found[f"{name}_covered_s"] / length_s for name, length_s in zip(PERIOD_NAMES, nominal_s, strict=True)], axis=0
    ).clip(0, 1)

    def median(name: str) -> np.ndarray:
        values = np.ma.masked_invalid(found[name].astype(float).reshape(-1, len(days)))
        return np.ma.median(values, axis=0).filled(np.nan).round(4) if sensors else np.full(len(days), np.nan)

    return {
        "sensors": len(sensors),
        "date": [calendar.date_at(site, day[0]) for day in days],
        **{name: median(name) for name in (*verdicts.LEVELS, "coverage", "least_coverage", "weather_s", "excluded_s")},
    }


def _hourly(sensor: Sensor, start_s: int, end_s: int) -> dict[str, np.ndarray]:
    """LAeq in each hour of the day."""
    found = patterns.hourly(sensor, start_s, end_s)
    slot = (found["weekday"] >= 5) * 24 + found["hour"].astype(int)
    covered_s = np.bincount(slot, found["covered_s"], 48)
    energy = np.bincount(slot, np.nan_to_num(to_energy(found["laeq_db"])) * found["covered_s"], 48)
    levels_db = to_db(energy / np.where(covered_s > 0, covered_s, np.nan)).round(2)
    return {"weekdays_db": levels_db[:24], "weekends_db": levels_db[24:]}


def _exclusions(sensors: Sequence[Sensor], start_s: int, end_s: int, member: bool) -> list[dict[str, Any]]:
    start, end = (datetime.fromtimestamp(time_s, UTC) for time_s in (start_s, end_s))
    found = Exclusion.objects.filter(sensor__in=sensors, lifted_at=None, start__lt=end, end__gt=start)
    return [
        {
            "sensor": each.sensor.slug,
            "name": str(each.sensor),
            "start": iso(each.start.timestamp()),
            "end": iso(each.end.timestamp()),
            "reason": each.reason if member else None,
        }
        for each in found.select_related("sensor").order_by("start")
    ]
