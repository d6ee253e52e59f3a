"""A comparison's answer in plain words, rows and a chart."""

from bisect import bisect_left
from datetime import date
from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext_lazy as _

from apps.reports import charts
from apps.reports.forms import PERIODS
from apps.reports.templatetags.figures import figure, signed
from apps.soundscape.indicators import INDICATORS
from ml.acoustics.bands import to_energy

REASONS = {
    "no_data_before": _("This sensor has no data in the weeks before that date."),
    "no_data_after": _("This sensor has no data in the weeks after that date."),
    "moved": _("This sensor was moved in these weeks, so its levels before and after are those of different places."),
    "few_days": _("Too few days have data both before and after. Try more weeks, or wait for more data."),
    "few_hours": _("Fewer than half of the hours of the week have data both before and after. Try more weeks."),
    "no_usable_control": _("None of the control sensors can be used for these weeks. Choose others, or none."),
}
WARNINGS = {
    "no_controls": _(
        "There are no control sensors, so weather, holidays and anything else that changed across the town "
        "are part of this result."
    ),
    "near_control": _("A control sensor is close by. If the change reached it too, this result is distorted."),
    "recalibrated": _("A calibration was changed in these weeks. Unless it made up for a drift, it is in the result."),
    "model_changed": _(
        "These weeks were analysed by different versions of the model, which can shift sources and pleasantness. "
        "Have them analysed again."
    ),
    "few_days": _("One of the periods has fewer than seven days of data, so it may not be typical."),
}
HEADLINES = {
    "down": _("%(name)s became %(size)s dB quieter"),
    "up": _("%(name)s became %(size)s dB louder"),
    None: _("No clear change in level at %(name)s"),
}
ENERGIES = {
    "down": _("That is %(percent)s %% less sound energy."),
    "up": _("That is %(percent)s %% more sound energy."),
}
OTHERS = {
    "presence_traffic": {"down": _("Traffic is heard less often."), "up": _("Traffic is heard more often.")},
    "presence_voices": {"down": _("Voices are heard less often."), "up": _("Voices are heard more often.")},
    "presence_birds": {"down": _("Birds are heard less often."), "up": _("Birds are heard more often.")},
    "pleasantness": {"down": _("The place sounds less pleasant."), "up": _("The place sounds more pleasant.")},
}


def present(answer: dict[str, Any]) -> dict[str, Any]:
    if answer["reason"]:
        return {"reason": REASONS[answer["reason"]]}
    changes = answer["changes"]
    level = changes["laeq_db"]
    by_period = [_row("laeq_db", change, dict(PERIODS)[name]) for name, change in answer["by_period"].items()]
    first, *others = (_row(key, change) for key, change in changes.items())
    return {
        "headline": HEADLINES[level["direction"]] % {"name": answer["name"], "size": figure(abs(level["change"]))},
        "sentences": _about_level(level),
        "findings": [texts[c["direction"]] for key, texts in OTHERS.items() if (c := changes[key]) and c["direction"]],
        "warnings": [WARNINGS[name] for name in answer["warnings"]],
        "rows": [first, *by_period, *others],
        "chart": _chart(answer["daily"], answer["after"]["first_day"], level),
        "level": level,
    }


def _about_level(level: dict[str, Any]) -> list[str]:
    words = {name: signed(level[name]) for name in ("change", "low", "high", "at_controls")}
    words |= {name: figure(level[name]) for name in ("before", "after")}
    words["percent"] = figure(abs(to_energy(level["change"]) - 1) * 100, 0)
    sentences = [_("Its level went from %(before)s to %(after)s dB(A).")]
    if level["at_controls"] is not None:
        sentences.append(_("The control sensors changed by %(at_controls)s dB, which leaves %(change)s dB."))
    if level["direction"]:
        sentences.append(ENERGIES[level["direction"]])
    sentences.append(_("With 95 %% confidence, the true change is between %(low)s and %(high)s dB."))
    if not level["direction"]:
        sentences.append(_("That includes zero, so the difference may be only the usual variation between days."))
    return [sentence % words for sentence in sentences]


def _row(key: str, change: dict[str, Any] | None, part: object = None) -> dict[str, Any]:
    indicator = INDICATORS[key]
    row = {"label": part or indicator.label, "is_part": bool(part), "unit": indicator.unit}
    if change is None:
        return row
    names = ("before", "after", "at_sensor", "at_controls", "change", "low", "high")
    shown: dict[str, Any] = {name: None if change[name] is None else change[name] * indicator.factor for name in names}
    # Rows with one unit share a scale, unless an interval would run off it.
    reach = 1.1 * max(
        {"laeq_db": 6, "pleasantness": 1.5}.get(key, 25),
        abs(change["low"]) * indicator.factor,
        abs(change["high"]) * indicator.factor,
    )
    places = {name: charts.percent(0.5 + shown[name] / reach / 2) for name in ("low", "change", "high")}
    return row | shown | {"direction": change["direction"], "at": places, "digits": 2 if key == "pleasantness" else 1}


def _chart(daily: dict[str, Any], resumed: date, level: dict[str, Any]) -> dict[str, Any] | None:
    days, first_after = daily["date"], bisect_left(daily["date"], resumed)
    after = (first_after, len(days) - 1)
    rules = [charts.Rule("", "baseline", 0), charts.Rule("", "first", level["at_sensor"], after)]
    if level["at_controls"] is not None:
        rules.append(charts.Rule("", "plain", level["at_controls"], after))
    lines = [
        charts.Line(str(_("Control sensors")), "plain", daily["controls_db"]),
        charts.Line(str(_("This sensor")), "first", daily["sensor_db"]),
    ]
    return charts.chart([date_format(day, "j M") for day in days], lines, rules, [day >= resumed for day in days])
