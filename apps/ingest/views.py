import math
from dataclasses import asdict
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import PermissionDenied, UnsupportedMediaType
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.ingest import schema, wire
from apps.ingest.reading import Span, measured_frames, newest_end_s
from apps.ingest.storing import NotActiveError, store
from apps.sensors import api
from apps.sensors.authentication import SensorAuthentication
from apps.sensors.limits import Limit
from apps.sensors.models import Sensor
from apps.sensors.stamps import iso
from ml.acoustics.bands import to_db
from ml.acoustics.frames import MAX_PERIOD_S, MIN_PERIOD_S, US, Frames
from ml.acoustics.grid import on_grid
from ml.errors import InputError

BATCHES = Limit("batches", 250, 10)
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
        sensor = request.auth
        assert isinstance(sensor, Sensor)
        BATCHES.enforce(sensor.pk)
        dry_run = api.requested_flag(request, "dry_run")
        try:
            receipt = store(sensor, _read_batch(request), live=True, dry_run=dry_run)
        except wire.TooLargeError as error:
            return Response({"detail": str(error)}, 413)
        except NotActiveError as error:
            raise PermissionDenied(str(error)) from None
        if dry_run:
            return Response({"detail": "The token and the batch are good. Nothing was stored, because of dry_run."})
        if receipt.conflicting:
            return Response({"detail": receipt.describe_conflict(), **asdict(receipt)}, 409)
        return Response(asdict(receipt), 201 if receipt.stored else 200)

    @extend_schema(
        summary="Read frames",
        parameters=[*api.PERIOD, OpenApiParameter("period_s", float, default=1)],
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
        return Response({"start": iso(start_s), "period_s": period_s, **_resample(runs, start_s, end_s, period_s)})


def _read_batch(request: Request) -> Frames:
    readers = {"application/json": wire.read_json, wire.BINARY_TYPE: wire.read_binary}
    media_type = request.content_type.partition(";")[0].strip().lower()
    encoding = request.META.get("HTTP_CONTENT_ENCODING", "identity").lower()
    if media_type not in readers:
        raise UnsupportedMediaType(media_type, f"Content-Type must be {' or '.join(readers)}.")
    if encoding not in ("identity", "gzip"):
        raise UnsupportedMediaType(media_type, "Content-Encoding must be gzip, or absent.")
    body = request._request.read()  # the web server has bounded it
    return readers[media_type](wire.gunzip(body) if encoding == "gzip" else body)


def _span(request: Request, sensor: Sensor) -> tuple[int, int]:
    start_s, end_s = api.requested_bounds(request)
    if end_s is None:
        end_s = (newest_end_s(sensor.pk) or DEFAULT_SPAN_S) if start_s is None else start_s + DEFAULT_SPAN_S
    return end_s - DEFAULT_SPAN_S if start_s is None else start_s, end_s


def _resample(runs: list[Frames], start_s: int, end_s: int, period_s: float) -> dict[str, Any]:
    bands_hz = tuple(sorted({band for run in runs for band in run.bands_hz}))
    weighting = "A" if runs and all(run.weighting == "A" for run in runs) else "Z"
    step_us = round(min(period_s, 1) * US)
    cells = (end_s - start_s) * US // step_us
    energy = on_grid(runs, start_s * US, cells, step_us, bands_hz, weighting, merged=math.ceil(period_s))
    return {"bands_hz": bands_hz, "weighting": weighting, "levels_db": to_db(energy.astype(float)).round(1)}
