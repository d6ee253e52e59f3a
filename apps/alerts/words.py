"""Troubles and episodes in words, for messages and pages alike."""

from datetime import datetime, tzinfo
from typing import Any

from django.utils.formats import date_format, number_format
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.alerts.models import Episode, Rule, Trouble
from apps.soundscape import named
from apps.soundscape.indicators import SOURCE_LABELS
from ml.health.drift import OCTAVES_HZ

Facts = dict[str, Any]
Kind = Trouble.Kind
NEVER_SET_S = 20 * 365 * 86_400  # a clock that is this far behind counts from 1970 or 2000


def moment(time_s: float, zone: tzinfo) -> str:
    return date_format(datetime.fromtimestamp(time_s, zone), "D j M Y, H:i T")


def duration(seconds: float) -> str:
    if seconds < 60 or (seconds < 120 and seconds % 60):
        return _("%(count)s s") % {"count": round(seconds)}
    if seconds < 2 * 3600:
        return _("%(count)s min") % {"count": round(seconds / 60)}
    if seconds < 2 * 86_400:
        return _("%(count)s h") % {"count": number(seconds / 3600)}
    days = round(seconds / 86_400)
    return ngettext("%(count)s day", "%(count)s days", days) % {"count": days}


def number(value: float) -> str:
    return number_format(f"{round(value, 1):g}")


def condition(facts: Facts) -> str:
    """What a rule looks for, from its fields."""
    values = {
        "time": duration(60 * facts["minutes"]),
        "limit": number(facts["limit_db"] or 0),
        "margin": number(facts["margin_db"]),
        "source": SOURCE_LABELS.get(facts["source"]) or _source_name(facts),
    }
    with_limit = facts["limit_db"] is not None
    return {
        Rule.Kind.LEVEL: _("Over %(limit)s dB(A) for %(time)s."),
        Rule.Kind.AVERAGE: _("LAeq over %(limit)s dB(A) across %(time)s."),
        Rule.Kind.SOURCE: (
            _("%(source)s heard at over %(limit)s dB(A) for %(time)s.")
            if with_limit
            else _("%(source)s heard for %(time)s.")
        ),
        Rule.Kind.UNUSUAL: _("%(margin)s dB above the usual range of this place and hour for %(time)s."),
        Rule.Kind.TROUBLE: _("A sensor in trouble for %(time)s."),
    }[facts["kind"]] % values


def _source_name(facts: Facts) -> str:
    """Of a site's own source. An episode keeps the name that it had."""
    if "source_name" in facts or not facts["source"]:
        return facts.get("source_name", "")
    source = named.of_sites([facts["site_id"]]).get(facts["source"]) if "site_id" in facts else None
    return source.name if source else facts["source"]


def happening(episode: Episode, zone: tzinfo) -> str:
    if episode.trouble:
        return reason(episode.trouble, episode.facts, zone)
    return condition(episode.facts)


def reason(kind: str, facts: Facts, zone: tzinfo) -> str:
    if kind == Kind.SILENT:
        return _("Nothing has come from it since %(time)s.") % {"time": moment(facts["heard_s"], zone)}
    if kind == Kind.CLOCK:
        return _clock(facts["offset_s"], refused=facts["refused"])
    if kind == Kind.GAPPY:
        values = {"share": round(100 * facts["missing"]), "count": facts["gaps"]}
        return _("%(share)s %% of its last hour is missing, in %(count)s gaps.") % values
    if kind == Kind.DRIFT:
        return _drift(facts["change_db"])
    if facts.get("empty"):
        return _("Its frames arrive, but hold only zeros or empty values.")
    if facts["loop_s"] == 1:
        return _("Its level stays at exactly %(level)s dB(A).") % {"level": number(facts["level_db"])}
    return _("It sends the same %(time)s again and again.") % {"time": duration(facts["loop_s"])}


def advice(kind: str, facts: Facts) -> str:
    if kind == Kind.CLOCK:
        hours = abs(facts["offset_s"]) / 3600
        if 0.9 < hours < 14.1 and abs(hours - round(hours)) < 0.05:
            return _("That is a whole number of hours: check that it stamps frames in UTC, or with the right offset.")
        return _("Check that it reaches a time server (NTP).")
    return {
        Kind.SILENT: _("Check its power, its network and its token. Pause it if it was taken down."),
        Kind.STUCK: _("Restart it. If that changes nothing, check the microphone and its cable."),
        Kind.GAPPY: _("Check its signal and its power, and that it keeps and re-sends what does not get through."),
        Kind.DRIFT: _("Check the windscreen and the port, and try a calibrator. Works nearby can look the same."),
    }[Kind(kind)]


def _clock(offset_s: int, *, refused: bool) -> str:
    if offset_s < -NEVER_SET_S and refused:
        return _("Its frames are refused: its clock was never set.")
    if refused:
        text = _("Its frames are refused: they are stamped %(time)s in the future.")
    elif offset_s > 0:
        text = _("Its clock is %(time)s ahead.")
    else:
        text = _("Its frames keep arriving %(time)s late: its clock is behind, or it holds them back.")
    return text % {"time": duration(abs(offset_s))}


def _drift(change_db: list[float | None]) -> str:
    changes = {centre: change for centre, change in zip(OCTAVES_HZ, change_db, strict=True) if change is not None}
    centre = max(changes, key=lambda centre: abs(changes[centre]))
    most, least = changes[centre], min(changes.values(), key=abs)
    if least / most > 0.5:
        most = sum(changes.values()) / len(changes)
        more = _("It reads %(change)s dB more in all bands than it used to, unlike its neighbours.")
        less = _("It reads %(change)s dB less in all bands than it used to, unlike its neighbours.")
    else:
        more = _("It reads %(change)s dB more around %(band)s Hz than it used to, unlike its neighbours.")
        less = _("It reads %(change)s dB less around %(band)s Hz than it used to, unlike its neighbours.")
    return (more if most > 0 else less) % {"change": number(abs(most)), "band": centre}
