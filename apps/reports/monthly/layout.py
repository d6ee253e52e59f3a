"""What the page of a monthly report adds to its figures: counts, rows, charts and markers."""

from collections import Counter
from typing import Any

import numpy as np
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from apps.reports import charts
from apps.reports.monthly.verdicts import LEVELS, MIN_COVERAGE
from apps.soundscape.indicators import INDICATORS, SOURCE_LABELS
from ml.sources import MAIN_SOURCES

STYLES = {"lden_db": "first", "lnight_db": "second"}


def present(report: dict[str, Any]) -> dict[str, Any]:
    places = [_place(number, place) for number, place in enumerate(report["places"], 1)]
    tallies = [
        {
            "label": INDICATORS[key].label,
            "limit_db": limit_db,
            "counts": Counter(place["levels"][key]["verdict"] for place in places),
        }
        for key, limit_db in report["limits_db"].items()
    ]
    daily = report["daily"]
    return {
        "places": places,
        "has_data": any(place["covered_s"] or place["excluded_s"] for place in places),
        "has_sources": any(place["presence_covered_s"] for place in places),
        "tallies": tallies,
        "mean_coverage": np.mean([place["coverage"] for place in places] or 0),
        "headings": [{"label": INDICATORS[key].label, "limit_db": report["limits_db"].get(key)} for key in LEVELS],
        "definitions": [INDICATORS[key] for key in (*LEVELS, "pleasantness")],
        "source_headings": [SOURCE_LABELS[source] for source in MAIN_SOURCES],
        "daily_chart": _daily_chart(report),
        "hourly_chart": report["hourly"] and _hourly_chart(report["hourly"]),
        "days": [
            {name: values[day] for name, values in daily.items() if name != "sensors"}
            | {"levels_db": [daily[key][day] for key in LEVELS]}
            for day in range(len(daily["date"]))
        ],
        "markers": [
            {name: place[name] for name in ("number", "name", "lon", "lat")}
            | {name: place["judged"][0][name] for name in ("level_db", "doubtful")}
            for place in places
        ],
    }


def _place(number: int, place: dict[str, Any]) -> dict[str, Any]:
    heard = [
        {"key": source, "label": SOURCE_LABELS[source], "share": share, "laeq_db": place["source_laeq_db"][source]}
        for source, share in place["presence"].items()
    ]
    return place | {
        "number": number,
        "judged": [
            level | {"label": INDICATORS[key].label, "doubtful": level["coverage"] < MIN_COVERAGE}
            for key, level in place["levels"].items()
        ],
        "main_sources": [source for source in heard if source["key"] in MAIN_SOURCES],
        "sources": [source for source in heard if source["key"] in MAIN_SOURCES or (source["share"] or 0) >= 0.005],
    }


def _daily_chart(report: dict[str, Any]) -> dict[str, Any] | None:
    daily, doubtful = report["daily"], report["daily"]["least_coverage"] < MIN_COVERAGE
    name = _("WHO guideline for %(indicator)s") if report["limits_are_indicative"] else _("%(indicator)s limit")
    return charts.chart(
        [date_format(day, "j M") for day in daily["date"]],
        [charts.Line(str(INDICATORS[key].label), style, daily[key], doubtful) for key, style in STYLES.items()],
        [
            charts.Rule(name % {"indicator": INDICATORS[key].label}, style, report["limits_db"][key])
            for key, style in STYLES.items()
            if key in report["limits_db"]
        ],
        [day.weekday() >= 5 for day in daily["date"]],
    )


def _hourly_chart(hourly: dict[str, np.ndarray]) -> dict[str, Any] | None:
    lines = [
        charts.Line(_("Weekdays"), "first", hourly["weekdays_db"]),
        charts.Line(_("Weekends"), "second", hourly["weekends_db"]),
    ]
    return charts.chart([f"{hour:02}:00" for hour in range(24)], lines)
