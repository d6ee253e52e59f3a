"""What a sensor's charts are drawn from. Answers are columns, with times in Unix seconds."""

from datetime import UTC, datetime

import numpy as np
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.sensors import api
from apps.sensors.models import Sensor, Site
from apps.sensors.stamps import iso
from apps.soundscape import history, patterns, spectra
from apps.soundscape.indicators import INDICATORS
from apps.soundscape.views import MAX_STEPS, recent_period
from ml.acoustics.bands import NOMINAL_HZ, a_weights_db
from ml.acoustics.tones import tones_hz
from ml.errors import InputError
from ml.indicators.clock import LOCAL_STEPS, steps

# Between a minute and a quarter of an hour there is none, since that would read days of single seconds.
AUTO_STEPS: tuple[int | str, ...] = (1, 2, 5, 10, 30, 60, 900, *LOCAL_STEPS)
LENGTHS_S = {"hour": 3600, "day": 86_400, "month": 30 * 86_400}


@api.compressed
class HistoryView(APIView):
    @extend_schema(
        summary="Indicators in steps, as columns",
        parameters=[*api.PERIOD, OpenApiParameter("step", description="auto, seconds, hour, day or month.")],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, id: str) -> Response:
        """By default, the last day of data. Steps lie on the clock, and the period's bounds cut the first and last."""
        sensor = api.visible_sensor(request, id)
        step, periods = requested_steps(request, sensor)
        with history.snapshot():
            found = history.columns(sensor.site, periods, fine=api.may_read_fine(request, sensor.site))
            extent = history.extents([sensor.pk]).get(sensor.pk, (None, None))
        return Response(
            {
                "step": step,
                "first_s": extent[0],
                "last_s": extent[1],
                "start_s": [period[1] for period in periods],
                "end_s": [period[2] for period in periods],
                **patterns.only(found, "coverage", *patterns.PATTERN, *INDICATORS),
            }
        )


class WeekView(APIView):
    @extend_schema(summary="A period by weekday and hour", parameters=api.PERIOD, responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: str) -> Response:
        """Seven rows from Monday, of 24 local hours. By default, from the last four weeks of data since it moved."""
        sensor = api.visible_sensor(request, id)
        start_s, end_s = recent_period(request, sensor, 28 * 86_400)
        if api.requested_bounds(request) == (None, None):
            _, (start_s, end_s) = sensor.stays(start_s, end_s)[-1]
        return Response({"start": iso(start_s), "end": iso(end_s), **patterns.week(sensor, start_s, end_s)})


class UsualView(APIView):
    @extend_schema(summary="What is usual at these hours", parameters=api.PERIOD, responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: str) -> Response:
        """The 10th, 50th and 90th percentiles of the same hour's LAeq, on like days in the four weeks before."""
        sensor = api.visible_sensor(request, id)
        return Response(patterns.usual(sensor, *recent_period(request, sensor, 86_400)))


class SpectrumView(APIView):
    @extend_schema(
        summary="The mean spectrum, and its tones", parameters=[*api.PERIOD, *api.WHEN], responses=OpenApiTypes.OBJECT
    )
    def get(self, request: Request, id: str) -> Response:
        """By default, of the last hour of data."""
        sensor = api.visible_sensor(request, id)
        start_s, end_s = recent_period(request, sensor, 3600)
        (levels_db,), (width,) = spectra.spectra_and_widths([(sensor.pk, start_s, end_s)], api.requested_when(request))
        there = np.isfinite(levels_db)
        return Response(
            {
                "start": iso(start_s),
                "end": iso(end_s),
                "width": width,
                "bands_hz": np.array(NOMINAL_HZ)[there],
                "levels_db": levels_db[there].round(1),
                "a_weighted_db": (levels_db + a_weights_db(NOMINAL_HZ))[there].round(1),
                "tones_hz": tones_hz(levels_db),
            }
        )


class ExclusionsView(APIView):
    @extend_schema(summary="The periods that count in no figure", parameters=api.PERIOD, responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: str) -> Response:
        """Only the site's members are told the reasons."""
        sensor, (start_s, end_s) = api.visible_sensor(request, id), api.requested_bounds(request)
        found = sensor.exclusions.filter(lifted_at=None)
        for name, bound_s in (("end__gt", start_s), ("start__lt", end_s)):
            if bound_s is not None:
                found = found.filter(**{name: datetime.fromtimestamp(bound_s, UTC)})
        member = Site.objects.of_member(request.user).filter(pk=sensor.site_id).exists()
        listed = [
            {
                "id": one.pk,
                "start": iso(one.span_s[0]),
                "end": iso(one.span_s[1]),
                "reason": one.reason if member else None,
            }
            for one in found
        ]
        return Response({"exclusions": listed})


def requested_steps(request: Request, sensor: Sensor) -> tuple[int | str, list[tuple[int, int, int]]]:
    start_s, end_s = recent_period(request, sensor, 86_400)
    step = _step(request, end_s - start_s)
    first_s = start_s if isinstance(step, str) else start_s // step * step
    return step, [(sensor.pk, max(a, start_s), b) for a, b in steps(sensor.site.zone, first_s, end_s, step)]


def _step(request: Request, length_s: int) -> int | str:
    def count(step: int | str) -> float:
        return length_s / (LENGTHS_S[step] if isinstance(step, str) else step)

    asked = request.query_params.get("step") or "auto"
    if asked == "auto":
        step = next((step for step in AUTO_STEPS if count(step) <= MAX_STEPS - 1), AUTO_STEPS[-1])
    elif asked in LOCAL_STEPS:
        step = asked
    elif asked.isdecimal() and len(asked) < 10 and int(asked):
        step = int(asked)
    else:
        raise InputError(f"`step` must be auto, a number of seconds, or one of {', '.join(LOCAL_STEPS)}.")
    if count(step) > MAX_STEPS:
        raise InputError(f"That is {count(step):.0f} steps, and the limit is {MAX_STEPS}. Lengthen `step`.")
    return step
