"""What an export will hold and cost, known before any of it is read."""

import math
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import F, QuerySet, Sum
from django.utils.translation import gettext as _

from apps.ingest.models import Pending
from apps.reports import calendar, placements
from apps.reports.exports.fields import fields_of
from apps.reports.exports.formats import Format
from apps.reports.exports.question import ExportQuestion
from apps.sensors.models import Sensor, Site
from apps.sensors.stamps import iso
from apps.soundscape import history, spectra
from ml.acoustics.bands import NOMINAL_HZ, STANDARD_HZ
from ml.errors import InputError
from ml.indicators.clock import LOCAL_STEPS, QUARTER_S, When, day_around

DAY_S = 86_400
NAMED_STEPS_S = {"hour": 3600, "day": DAY_S, "month": 28 * DAY_S, "whole": 2**40}
METHOD = (
    "Each row summarises one sensor from `start` up to `end`. Levels are in dB re 20 µPa, averaged by energy over the "
    "time that was measured, with `calibration_db` already added. A step with no data has no row, and an empty value "
    "is one that the data cannot support. A step is split where a sensor was moved or calibrated. Time that staff "
    "excluded is missing. Sources and pleasantness are estimates of the model that the row names. "
    "`pending_s` counts the seconds that still awaited analysis, and so may be missing."
)


@dataclass(frozen=True)
class Size:
    summaries: float  # rows, except that single seconds are cheap and a month costs as much as its days
    scanned_days: float  # of one sensor's single seconds
    megabytes: float


SMALL = Size(10_000, 7, 25)  # what the page fetches with no job
VISITORS_DOWNLOAD = Size(100_000, 31, 100)
VISITORS_JOB = Size(500_000, 366, 500)
USERS = Size(20_000_000, 20_000, 2000)


class Export:
    """`sensors` are those that the asker may see. `fine` lets LAmax be of frames shorter than a second."""

    def __init__(self, site: Site, sensors: QuerySet[Sensor], query: Any, *, fine: bool) -> None:
        question = ExportQuestion(query, sensors)
        asked = question.checked()
        self.site, self.fine, self.bands, self.step = site, fine, bool(asked["bands"]), asked["step"]
        self.when: When = question.when
        chosen = list(asked["sensor"] or question.sensors)
        extents = history.extents(sensor.pk for sensor in chosen)
        start_s, end_s = question.bound_s("start", site.zone), question.bound_s("end", site.zone)
        if start_s is not None and end_s is not None and end_s <= start_s:
            raise InputError(_("The end must be after the start."))
        # Whole seconds: finer bounds would let two answers be subtracted into single frames.
        first_s = min((first for first, _last in extents.values()), default=int(time.time()))
        last_s = max((last for _first, last in extents.values()), default=first_s + 1)
        self.start_s = self._open(first_s)[0] if start_s is None else math.floor(start_s)
        self.end_s = max(self._open(last_s - 1)[1], self.start_s + 1) if end_s is None else math.ceil(end_s)
        self.start_s = min(self.start_s, self.end_s - 1)
        waiting = Pending.objects.filter(sensor__in=chosen, end_s__gt=start_s or 0, start_s__lt=end_s or 2**62)
        self.pending_s = waiting.aggregate(total=Sum(F("end_s") - F("start_s"), default=0))["total"]
        spans = (
            (s, max(extents[s.pk][0], self.start_s), min(extents[s.pk][1], self.end_s))
            for s in chosen
            if s.pk in extents
        )
        self.spans = [(sensor, first, last) for sensor, first, last in spans if first < last]  # where there is data
        self.fields = fields_of(self.step_s, self._bands_hz() if self.bands else ())

    def _open(self, time_s: int) -> tuple[int, int]:
        """Bounds for data that starts or ends at this time, so that steps follow the site's clocks."""
        if self.step == "whole":
            return time_s, time_s + 1
        if isinstance(self.step, str):
            return LOCAL_STEPS[self.step](self.site.zone, time_s)
        return _on_grid(time_s, day_around(self.site.zone, time_s)[0], self.step)

    def step_around(self, time_s: int) -> tuple[int, int]:
        if self.step == "whole":
            return self.start_s, self.end_s
        start_s, end_s = self._open(time_s) if isinstance(self.step, str) else _on_grid(time_s, self.start_s, self.step)
        return max(start_s, self.start_s), min(end_s, self.end_s)

    @property
    def step_s(self) -> int:
        """Of the shortest usual step."""
        return self.step if isinstance(self.step, int) else NAMED_STEPS_S[self.step]

    @property
    def scans(self) -> bool:
        """Whether its steps lie off the stored quarters of an hour, so that single seconds must be read."""
        return isinstance(self.step, int) and bool(self.step % QUARTER_S or self.start_s % QUARTER_S)

    def _bands_hz(self) -> list[float]:
        """The usual ones, and any other that was measured."""
        days = [(s.pk, first // DAY_S * DAY_S, -(-last // DAY_S) * DAY_S) for s, first, last in self.spans]
        measured = np.isfinite(spectra.mean_spectra(self.site, days)).any(axis=0)
        return [band for band, there in zip(NOMINAL_HZ, measured, strict=True) if there or band in STANDARD_HZ]

    @property
    def name(self) -> str:
        first, last = (calendar.date_at(self.site, time_s) for time_s in (self.start_s, self.end_s - 1))
        subject = self.spans[0][0].slug if len(self.spans) == 1 else self.site.slug
        step = f"{self.step}s" if isinstance(self.step, int) else self.step
        return "_".join(map(str, filter(None, (subject, first, last, step, self.when.period, self.when.days))))

    @cached_property
    def rows(self) -> int:
        """At most, but for steps that a new placement splits."""
        lengths_s = (self.step_around(last - 1)[0] - self.step_around(first)[0] for _sensor, first, last in self.spans)
        return sum(1 + math.ceil(length_s / self.step_s) for length_s in lengths_s)

    def size(self, form: Format) -> Size:
        days = sum(last - first for _sensor, first, last in self.spans) / DAY_S
        return Size(
            summaries=0 if self.step == 1 and not self.bands else max(self.rows, days),
            scanned_days=days if self.scans else 0,
            megabytes=self.rows * len(self.fields) * form.cell_bytes / 1e6,
        )

    def excess(self, form: Format, limit: Size) -> str | None:
        """Which limit it is over, in words."""
        size = self.size(form)
        for name, text in (
            ("summaries", _("That is %(asked)s summaries, and the limit is %(limit)s.")),
            ("scanned_days", _("That reads %(asked)s days of single seconds, and the limit is %(limit)s.")),
            ("megabytes", _("That is about %(asked)s MB, and the limit is %(limit)s.")),
        ):
            if getattr(size, name) > getattr(limit, name):
                return text % {"asked": math.ceil(getattr(size, name)), "limit": getattr(limit, name)}
        return None

    def describe(self) -> dict[str, Any]:
        site, periods = self.site, self.site.day_periods
        return {
            "name": self.name,
            "title": f"{'Simulated sound' if site.simulated else 'Sound'} in {site.name}, from Tierce",
            "method": METHOD,
            "created": iso(int(time.time())),
            "site": site.slug,
            "simulated": site.simulated,
            "timezone": site.timezone,
            "period_starts_h": {"day": periods.day, "evening": periods.evening, "night": periods.night},
            "start": iso(self.start_s),
            "end": iso(self.end_s),
            "pending_s": self.pending_s,
            "step": self.step,
            "period": self.when.period or "all",
            "days": self.when.days or "all",
            "pleasantness_model": site.pleasantness_name,
            "sensors": [
                {"sensor": sensor.slug, "name": str(sensor), "placements": placements.describe_all(sensor, first, last)}
                for sensor, first, last in self.spans
            ],
            "columns": [field.describe() for field in self.fields],
        }


def _on_grid(time_s: int, origin_s: int, step_s: int) -> tuple[int, int]:
    start_s = time_s - (time_s - origin_s) % step_s
    return start_s, start_s + step_s
