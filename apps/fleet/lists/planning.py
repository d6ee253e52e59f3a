"""What a list would change, row by row, and making those changes all at once."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from statistics import median
from typing import Any

from django import forms
from django.contrib.gis.geos import Point
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from apps.fleet.lists.reading import Row
from apps.fleet.lists.writing import Record, records
from apps.maps.live import announce
from apps.sensors import tokens
from apps.sensors.forms import CHANGED_BY_PLACING, NOT_IN_THE_DEMO, SensorForm, save_sensors
from apps.sensors.models import THE_BEGINNING, Placement, Sensor, Site
from apps.sensors.stamps import parse_stamp
from ml.errors import InputError

NEW, CHANGED, UNCHANGED, WRONG = "new", "changed", "unchanged", "wrong"
DEFAULTS = {"name": "", "state": "active", "public": True, "height_m": None, "calibration_db": 0}
SAME_PLACE_DEGREES = 1e-6  # a spreadsheet rounds coordinates, and this is a tenth of a metre
FAR_M = 50_000
YES, NO = ("true", "yes", "y", "1", "vrai", "oui", "public"), ("false", "no", "n", "0", "faux", "non", "private")
_NUMBER = re.compile(r"([+-]?[\d.,]+(?:e[+-]?\d+)?)\s*°?\s*(m|db|[nsew])?", re.IGNORECASE)
_SUFFIXES = {
    "latitude": {"n": "", "s": "-"},
    "longitude": {"e": "", "w": "-"},
    "height_m": {"m": ""},
    "calibration_db": {"db": ""},
}
_FIELDS: dict[str, forms.Field] = {**SensorForm.base_fields, "id": SensorForm.base_fields["slug"]}


@dataclass
class Step:
    number: int  # of the line, or of the feature
    id: str
    before: Record | None = None
    changes: Record = field(default_factory=dict)
    since: datetime | None = None  # of a move that was before now
    errors: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        return WRONG if self.errors else NEW if self.before is None else CHANGED if self.changes else UNCHANGED

    @property
    def after(self) -> Record:
        return (self.before or DEFAULTS) | self.changes

    @property
    def moved_m(self) -> float:
        return distance_m(self.before, self.after) if self.before else 0


@dataclass
class Plan:
    steps: list[Step]
    sites: dict[str, Site]

    @property
    def counts(self) -> Counter[str]:
        return Counter(step.outcome for step in self.steps)

    @property
    def fingerprint(self) -> str:
        """Equal for two plans that do the same."""
        steps = [(step.id, step.outcome, step.changes, step.changes and step.before) for step in self.steps]
        return hashlib.sha256(repr(steps).encode()).hexdigest()

    def having(self, outcome: str) -> list[Step]:
        return [step for step in self.steps if step.outcome == outcome]


def plan(
    rows: Sequence[Row], sites: Sequence[Site], default: Site | None, allowed: Collection[str] = (NEW, CHANGED)
) -> Plan:
    """`sites` are those that may be touched, and `default` that of a new sensor whose row names none."""
    ids = [row.cells.get("id", "") for row in rows]
    taken = set(Sensor.objects.filter(slug__in=ids).values_list("slug", flat=True))
    known = {record["id"]: record for record in records(Sensor.objects.filter(site__in=sites))}
    result, first_rows = Plan([], {site.slug: site for site in sites}), dict[str, int]()
    for row, slug in zip(rows, ids, strict=True):
        step = Step(row.number, slug, known.get(slug), errors=list(row.errors))
        result.steps.append(step)
        if slug and first_rows.setdefault(slug, row.number) != row.number:
            step.errors.append(_("This ID is already in row %(number)s.") % {"number": first_rows[slug]})
        elif slug in taken and step.before is None:
            step.errors.append(_("Another site uses this ID. Choose another."))
        elif not step.errors:
            _work_out(step, row, result.sites, default)
        if step.outcome == NEW and NEW not in allowed:
            step.errors.append(_("You may not add sensors."))
        if step.outcome == CHANGED and CHANGED not in allowed:
            step.errors.append(_("You may not change sensors."))
    _doubt_far_places(result, known)
    return result


def carry_out(plan: Plan) -> tuple[list[tuple[Sensor, str]], list[Sensor]]:
    """Returns the new sensors with their tokens, and the changed ones."""
    assert not plan.counts[WRONG]
    now = datetime.now(UTC)
    with transaction.atomic():
        new = [(_sensor(step, plan), tokens.new_token(tokens.SENSOR_PREFIX)) for step in plan.having(NEW)]
        for sensor, token in new:
            sensor.token_digest = tokens.digest(token)
        made = Sensor.objects.bulk_create([sensor for sensor, _token in new], 5000)
        Placement.objects.bulk_create(
            [
                Placement(sensor=sensor, since=THE_BEGINNING, **_placing(step))
                for sensor, step in zip(made, plan.having(NEW), strict=True)
            ],
            5000,
        )
        changed = [(_sensor(step, plan), step) for step in plan.having(CHANGED)]
        own = ["name", "state", "public"]
        save_sensors([sensor for sensor, step in changed if step.changes.keys() & set(own)], own)
        for sensor, step in changed:
            if step.changes.keys() & CHANGED_BY_PLACING:
                sensor.place(step.since or now, **_placing(step))
        transaction.on_commit(lambda: announce(made))
    return new, [sensor for sensor, _step in changed]


def distance_m(one: Record, other: Record) -> float:
    lat, other_lat, apart = map(
        math.radians, (one["latitude"], other["latitude"], one["longitude"] - other["longitude"])
    )
    half = math.sin((lat - other_lat) / 2) ** 2 + math.cos(lat) * math.cos(other_lat) * math.sin(apart / 2) ** 2
    return 2 * 6_371_000 * math.asin(min(math.sqrt(half), 1))


def _work_out(step: Step, row: Row, sites: dict[str, Site], default: Site | None) -> None:
    values = {}
    for name, text in {"id": "", **row.cells}.items():
        try:
            values[name] = _value(name, text)
        except (ValidationError, InputError) as error:
            problem = " ".join(error.messages) if isinstance(error, ValidationError) else str(error)
            step.errors.append(f"{name} ({text[:40]}): {problem}" if text else f"{name}: {problem}")
    if step.errors:
        return
    before, step.since = step.before or {}, values.pop("since", None)
    del values["id"]
    if ("latitude" in values) != ("longitude" in values) or not (before or "latitude" in values):
        step.errors.append(_("It needs both a latitude and a longitude."))
    elif before and all(
        abs(values.get(name, before[name]) - before[name]) < SAME_PLACE_DEGREES for name in ("latitude", "longitude")
    ):
        values |= {name: before[name] for name in ("latitude", "longitude")}
    if before and values.get("name", "").split() == before["name"].split():
        values.pop("name", None)  # tables do not keep the spaces around a cell
    step.changes = {name: value for name, value in values.items() if name not in before or before[name] != value}
    if before:
        if "site" in step.changes:
            step.errors.append(_("It is in the site %(site)s, and a sensor cannot change sites.") % before)
        placing = step.changes.keys() & CHANGED_BY_PLACING
        if placing and step.since and not before["placed"] < step.since <= datetime.now(UTC):
            step.errors.append("since: " + _("Give a time between the start of the present placement and now."))
    elif (slug := step.changes.setdefault("site", default.slug if default else "")) not in sites:
        unknown = _("There is no site %(site)s that you manage.") % {"site": slug}
        step.errors.append(
            unknown if slug else _("Choose the site for new sensors, or give it in a column named site.")
        )
    elif sites[slug].simulated:
        step.errors.append(str(NOT_IN_THE_DEMO))


def _value(name: str, text: str) -> Any:
    if name == "site":
        return text
    if name == "name":
        text = " ".join(text.split())  # a name has one line
    if name == "since":
        return parse_stamp(text, name).replace(microsecond=0)
    if name == "public":
        if text.lower() not in YES + NO:
            raise ValidationError(_("Write true or false."))
        return text.lower() in YES
    if name == "state" and (text := text.lower()) not in Sensor.State.values:
        raise ValidationError(_("Write active, paused or retired."))
    if name in _SUFFIXES and (match := _NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))):
        sign = _SUFFIXES[name].get(match[2].lower()) if match[2] else ""
        if sign is not None:  # no value here reaches the thousands, so a comma is a decimal one
            text = sign + match[1].replace(",", ".")
    if name == "calibration_db":
        text = re.sub(r"(\.\d)0+$", r"\1", text)
    return _FIELDS[name].clean(text)


def _doubt_far_places(plan: Plan, known: dict[str, Record]) -> None:
    """Swapped columns give valid coordinates in another country."""
    steps = [step for step in plan.steps if not step.errors and step.changes.keys() & {"latitude", "longitude"}]
    for slug in {step.after["site"] for step in steps}:
        own = [step for step in steps if step.after["site"] == slug]
        others = [record for record in known.values() if record["site"] == slug] or [step.after for step in own]
        centre = {name: median(record[name] for record in others) for name in ("latitude", "longitude")}
        for step in own:
            if (far_m := distance_m(centre, step.after)) > FAR_M:
                text = _("This is %(distance)s km from the site's other sensors. Are latitude and longitude swapped?")
                step.doubts.append(text % {"distance": round(far_m / 1000)})


def _sensor(step: Step, plan: Plan) -> Sensor:
    after = step.after
    own = {name: after[name] for name in ("name", "state", "public")}
    return Sensor(pk=after.get("key"), slug=step.id, site=plan.sites[after["site"]], **own)


def _placing(step: Step) -> Record:
    after = step.after
    position = Point(after["longitude"], after["latitude"], srid=4326)
    return {"position": position, "height_m": after["height_m"], "calibration_db": after["calibration_db"]}
