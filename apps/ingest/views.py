import math
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.ingest import admission, answers, schema, wire
from apps.ingest.reading import Span, measured_frames, newest_end_s
from apps.ingest.storing import store
from apps.sensors import api, tokens
from apps.sensors.authentication import SensorAuthentication
from apps.sensors.models import Sensor
from apps.sensors.stamps import iso
from ml.acoustics.bands import to_db
from ml.acoustics.frames import MAX_PERIOD_S, MIN_PERIOD_S, US, WIDTHS, Frames
from ml.acoustics.grid import on_grid
from ml.errors import InputError

MAX_SPAN_S = 86_400
MAX_ROWS = 86_400
DEFAULT_SPAN_S = 60


class FramesView(APIView):
    def get_authenticators(self) -> list[Any]:
        posting = getattr(self.request, "method", None) == "POST"  # there is no request while the schema is made
        return [SensorAuthentication()] if posting else super().get_authenticators()

    @extend_schema(
        summary="Store a batch of frames",
        parameters=[OpenApiParameter("dry_run", bool, description="Check the token and the batch, and store nothing.")],
        request={"application/json": schema.Batch, wire.BINARY_TYPE: OpenApiTypes.BINARY},
        responses={200: schema.Receipt, 201: schema.Receipt, 409: schema.Receipt},
    )
    def post(self, request: Request, id: str) -> Response:
        """Answers after the commit: 201 if anything was new, 200 for a re-send, 409 for a conflict."""
        # Under ASGI, `tierce.posting` takes these requests first, and goes through the same steps for many at once.
        try:
            sensor = admission.admit(tokens.bearer(request.headers.get("Authorization", "")), id)
            dry_run = answers.is_dry_run(request.META["QUERY_STRING"])
            body = request._request.read()  # the web server has bounded it
            frames = wire.read_body(body, request.content_type, request.headers.get("Content-Encoding", ""))
            answer = answers.to_receipt(store(sensor, frames, live=True, dry_run=dry_run), dry_run)
        except InputError as error:
            answer = answers.to_error(error)
        return Response(answer.body, answer.status, headers=answer.headers)

    @extend_schema(
        summary="Read frames",
        parameters=[
            *api.PERIOD,
            OpenApiParameter("period_s", float, default=1),
            OpenApiParameter("width", enum=WIDTHS, description="By default, that of the newest frame in the period."),
        ],
        responses=schema.Frames,
    )
    def get(self, request: Request, id: str) -> Response:
        """Calibrated levels at one period, with null in gaps. By default the latest minute."""
        sensor = api.visible_sensor(request, id)
        period_s = api.requested_number(request, "period_s", 1, MIN_PERIOD_S, MAX_PERIOD_S)
        if period_s % 1:
            if not api.may_read_fine(request, sensor.site):
                raise PermissionDenied(
                    "Periods other than whole seconds can give away words, so they need a permission."
                )
            if US % round(period_s * US):
                raise InputError("`period_s` must be whole seconds, or divide a second evenly.")
        start_s, end_s = _span(request, sensor)
        rows = math.ceil((end_s - start_s) * US / round(period_s * US))
        if end_s - start_s > MAX_SPAN_S or rows > MAX_ROWS:
            raise InputError(f"Ask for at most {MAX_SPAN_S} s and {MAX_ROWS} frames at a time.")
        (runs,) = measured_frames([Span.of_seconds(sensor.pk, start_s, end_s)])
        widths = _widths(request, runs, start_s, end_s)
        levels = _resample([run for run in runs if run.width == widths["width"]], start_s, end_s, period_s)
        return Response({"start": iso(start_s), "period_s": period_s, **widths, **levels})


def _span(request: Request, sensor: Sensor) -> tuple[int, int]:
    start_s, end_s = api.requested_bounds(request)
    if end_s is None:
        end_s = (newest_end_s(sensor.pk) or DEFAULT_SPAN_S) if start_s is None else start_s + DEFAULT_SPAN_S
    return end_s - DEFAULT_SPAN_S if start_s is None else start_s, end_s


def _widths(request: Request, runs: list[Frames], start_s: int, end_s: int) -> dict[str, Any]:
    """An octave and a third of one can share a centre, so they cannot share a table."""
    inside = filter(len, (run.between(start_s * US, end_s * US) for run in runs))
    found = [run.width for run in sorted(inside, key=lambda run: run.span_us[1])]
    width = request.query_params.get("width") or (found or WIDTHS[:1])[-1]
    if width not in WIDTHS:
        raise InputError(f"`width` must be one of {', '.join(WIDTHS)}.")
    return {"width": width, "other_widths": sorted(set(found) - {width})}


def _resample(runs: list[Frames], start_s: int, end_s: int, period_s: float) -> dict[str, Any]:
    bands_hz = tuple(sorted({band for run in runs for band in run.bands_hz}))
    weighting = "A" if runs and all(run.weighting == "A" for run in runs) else "Z"
    step_us = round(min(period_s, 1) * US)
    cells = (end_s - start_s) * US // step_us
    energy = on_grid(runs, start_s * US, cells, step_us, bands_hz, weighting, merged=math.ceil(period_s))
    return {"bands_hz": bands_hz, "weighting": weighting, "levels_db": to_db(energy.astype(float)).round(1)}
