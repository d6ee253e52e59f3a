import math
import threading
import time
from dataclasses import astuple

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.ingest.reading import newest_end_s
from apps.listening import previews
from apps.listening.previews import Order, Preview
from apps.listening.ranges import wav_response
from apps.listening.tasks import make_preview
from apps.listening.typical import typical_minute
from apps.sensors import api
from apps.sensors.limits import Limit, address_of, scaled, shared_redis
from apps.sensors.stamps import iso
from apps.soundscape.judges import judge_of
from ml.errors import InputError
from ml.synthesis.scene import chosen_stems

MAX_DURATION_S = 60
MAX_TYPICAL_DAYS = 366
# For each address. A live listener asks for 6 s every 5 s, so this serves 100 who each hear another sensor.
NEW_SCENES, LEAST_COST_S = Limit("seconds of new scenes", scaled(4200), 30), 6
WAIT_S = 10
_waiting = threading.BoundedSemaphore(6)  # leaves most of the web server's threads to sensors


class SceneView(APIView):
    @extend_schema(
        summary="Listen to a moment",
        parameters=[
            api.PERIOD[0],
            OpenApiParameter("duration_s", int, default=10),
            *(OpenApiParameter(name, description="Sources, with commas between them.") for name in ("mute", "solo")),
        ],
        responses={(200, "audio/wav"): OpenApiTypes.BINARY, 202: OpenApiTypes.OBJECT},
    )
    def get(self, request: Request, id: str) -> HttpResponse:
        """Synthesized from 1 s levels; by default the latest 10 s. A 202 means that it is not ready: ask again."""
        sensor = api.visible_sensor(request, id)
        duration_s = math.ceil(api.requested_number(request, "duration_s", 10, 0.001, MAX_DURATION_S))
        stems = chosen_stems(*(_names(request, name) for name in ("mute", "solo")))
        if (start_s := api.requested_bounds(request)[0]) is None:
            if (end_s := newest_end_s(sensor.pk)) is None:
                raise NotFound("The sensor has sent no data yet.")
            start_s = end_s - duration_s
        order = Order(sensor.pk, start_s, start_s + duration_s, stems, judge_of(sensor, start_s, start_s + duration_s))
        key = order.key(sensor)
        if (preview := previews.fetch(key) or _have_made(request, order, key)) is None:
            return Response({"detail": "The scene is being made."}, 202, headers={"Retry-After": "1"})
        if preview.problem:
            return Response({"detail": preview.problem}, preview.status)
        response = wav_response(request, preview.wav, f'"{key}"')
        response["Content-Disposition"] = f'inline; filename="{sensor.slug}-{start_s}-synthesized.wav"'
        response["X-Scene-Start"], response["X-Full-Scale-Db"] = iso(start_s), str(preview.full_scale_db)
        response["X-Scene-Sources"], response["X-Scene-Model"] = ",".join(preview.sources), preview.model
        response["X-Scene-Gaps"] = ",".join(f"{first}-{last}" for first, last in preview.gaps)
        return response


class TypicalView(APIView):
    @extend_schema(
        summary="Find a typical minute",
        parameters=[
            *api.PERIOD,
            OpenApiParameter("weekdays", description="Such as 6,7; Monday is 1."),
            OpenApiParameter("hours", description="Local hours, such as 7,8,9."),
        ],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, id: str) -> Response:
        """The minute nearest the median level and sources. By default, among the last 8 weeks of data."""
        sensor = api.visible_sensor(request, id)
        start_s, end_s = api.requested_bounds(request)
        end_s = end_s or newest_end_s(sensor.pk) or 0
        start_s = end_s - 56 * 86_400 if start_s is None else start_s
        if end_s - start_s > MAX_TYPICAL_DAYS * 86_400:
            raise InputError(f"The period is at most {MAX_TYPICAL_DAYS} days.")
        found = typical_minute(
            sensor, start_s, end_s, _among(request, "weekdays", range(1, 8)), _among(request, "hours", range(24))
        )
        if found is None:
            raise NotFound("The sensor has no data at those times.")
        return Response({"start": iso(found[0]), "duration_s": found[1] - found[0]})


def _names(request: Request, name: str) -> list[str]:
    return [part for text in request.query_params.getlist(name) for part in text.split(",") if part]


def _among(request: Request, name: str, allowed: range) -> list[int]:
    if not set(parts := _names(request, name)) <= set(map(str, allowed)):
        raise InputError(f"`{name}` must be numbers from {allowed[0]} to {allowed[-1]}, with commas between them.")
    return list(map(int, parts) if parts else allowed)


def _have_made(request: Request, order: Order, key: str) -> Preview | None:
    if not shared_redis().exists(marker := f"tierce:preview-ordered:{key}"):
        NEW_SCENES.enforce(address_of(request.META["REMOTE_ADDR"]), max(order.end_s - order.start_s, LEAST_COST_S))
        if shared_redis().set(marker, 1, nx=True, ex=WAIT_S):
            try:
                make_preview.apply_async([key, *astuple(order)], expires=WAIT_S)
            except BrokerError as error:
                raise RedisError(error) from None
    if not _waiting.acquire(blocking=False):
        return None
    try:
        deadline = time.monotonic() + WAIT_S
        while (preview := previews.fetch(key)) is None and time.monotonic() < deadline:
            time.sleep(0.015)
        return preview
    finally:
        _waiting.release()
