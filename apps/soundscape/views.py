import time
from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.sensors import api
from apps.sensors.models import Sensor
from apps.sensors.stamps import iso
from apps.soundscape import history, schema
from apps.soundscape.models import Latest
from ml.errors import InputError
from ml.indicators.clock import When, steps
from ml.indicators.events import find_events
from ml.sources import SOURCES

MAX_STEPS = 1500


class SummaryView(APIView):
    @extend_schema(summary="Summarise a period", parameters=[*api.PERIOD, *api.WHEN], responses=schema.SUMMARY)
    def get(self, request: Request, id: str) -> Response:
        """By default, all of the sensor's history. `pending_s` counts the seconds that still await analysis."""
        sensor, fine, asked = *_sensor(request, id), api.requested_bounds(request)
        with history.snapshot():
            (period,) = history.bounded([sensor.pk], *asked)
            (summary,) = _summaries(sensor, [period[1:]], api.requested_when(request), fine)
            waiting = sensor.pending.filter(end_s__gt=asked[0] or 0, start_s__lt=asked[1] or 2**62)
            summary["pending_s"] = sum(end_s - start_s for start_s, end_s in waiting.values_list("start_s", "end_s"))
        return Response(summary)


class SeriesView(APIView):
    @extend_schema(
        summary="Summarise a period in steps",
        parameters=[*api.PERIOD, *api.WHEN, OpenApiParameter("step_s", int, default=60)],
        responses=schema.SERIES,
    )
    def get(self, request: Request, id: str) -> Response:
        """By default, the minutes of the last hour of data."""
        sensor, fine = _sensor(request, id)
        step_s = round(api.requested_number(request, "step_s", 60, 1, 366 * 86_400))
        with history.snapshot():
            start_s, end_s = recent_period(request, sensor, 3600, min(step_s, 60))
            starts = range(start_s, end_s, step_s)
            if len(starts) > MAX_STEPS:
                raise InputError(f"That is {len(starts)} steps, and the limit is {MAX_STEPS}. Lengthen `step_s`.")
            periods = steps(sensor.site.zone, start_s, end_s, step_s)
            return Response({"step_s": step_s, "steps": _summaries(sensor, periods, api.requested_when(request), fine)})


class EventsView(APIView):
    @extend_schema(
        summary="List events",
        parameters=[*api.PERIOD, OpenApiParameter("source", enum=SOURCES)],
        responses=schema.EVENTS,
    )
    def get(self, request: Request, id: str) -> Response:
        """Stretches in which a source is heard, cut at the period's bounds. By default, in the last hour of data."""
        sensor = api.visible_sensor(request, id)
        source = request.query_params.get("source")
        if source and source not in SOURCES:
            raise InputError(f"`source` must be one of {', '.join(SOURCES)}.")
        sources = (source,) if source else SOURCES
        heard = sum(1 << SOURCES.index(name) for name in sources)
        start_s, end_s = recent_period(request, sensor, 3600)
        if end_s - start_s > history.MAX_SCANNED_S:
            raise InputError(f"Ask for the events of at most {history.MAX_SCANNED_S // 86_400} days at a time.")
        (seconds,) = history.read_seconds([(sensor.pk, start_s, end_s)], heard)
        events = [event.describe(iso) for event in find_events(seconds, sources)]
        return Response({"start": iso(start_s), "end": iso(end_s), "events": events})


def _sensor(request: Request, slug: str) -> tuple[Sensor, bool]:
    sensor = api.visible_sensor(request, slug)
    return sensor, api.may_read_fine(request, sensor.site)


def recent_period(request: Request, sensor: Sensor, length_s: int, multiple_s: int = 1) -> tuple[int, int]:
    """The period that was asked for, or else the sensor's last of this length."""
    start_s, end_s = api.requested_bounds(request)
    if end_s is None and start_s is None:
        last_s = Latest.objects.filter(sensor=sensor).values_list("end_s", flat=True).first() or int(time.time())
        end_s = -(-last_s // multiple_s) * multiple_s
    elif end_s is None:
        end_s = (start_s or 0) + length_s
    return end_s - length_s if start_s is None else start_s, end_s


def _summaries(sensor: Sensor, periods: list[tuple[int, int]], when: When, fine: bool) -> list[dict[str, Any]]:
    found = history.summaries(sensor.site, [(sensor.pk, *period) for period in periods], when, fine)
    return [
        {"start": iso(start_s), "end": iso(end_s), **summary}
        for (start_s, end_s), summary in zip(periods, found, strict=True)
    ]
