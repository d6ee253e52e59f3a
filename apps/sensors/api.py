"""What the API's views share: finding what the caller may see, reading a period, JSON, and errors."""

import gzip
import math
from collections.abc import Callable, Iterable
from typing import Any

import orjson
from django.http import Http404, HttpRequest, JsonResponse
from django.utils.cache import patch_vary_headers
from django.utils.decorators import method_decorator
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework.exceptions import NotFound, ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from apps.sensors.models import Sensor, Site
from apps.sensors.stamps import parse_stamp
from ml.errors import InputError
from ml.indicators.clock import DAY_KINDS, PERIOD_NAMES, When

PERIOD = [
    OpenApiParameter(name, OpenApiTypes.DATETIME, description=f"ISO 8601 with a zone, moved {way} to a whole second.")
    for name, way in (("start", "back"), ("end", "on"))
]
WHEN = [
    OpenApiParameter("period", enum=PERIOD_NAMES, description="Only these hours of the site's day."),
    OpenApiParameter("days", enum=DAY_KINDS, description="Only these days, by the site's calendar."),
]


class JsonRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, *_: Any, **__: Any) -> bytes:
        return orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY)


class GeoJsonRenderer(JsonRenderer):
    media_type = "application/geo+json"


class SignInFirst(Http404):
    """A page that a visitor may not see, or that does not exist. `GuardMiddleware` sends them to sign in."""


class FirstRenderer(DefaultContentNegotiation):
    """Each address has one form, and players and GIS programs ask for it by many names."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


def _compress(view: Callable[..., Any]) -> Callable[..., Any]:
    def compressing(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        response = view(request, *args, **kwargs).render()
        patch_vary_headers(response, ["Accept-Encoding"])
        if len(response.content) > 1000 and "gzip" in request.headers.get("Accept-Encoding", ""):
            response.content, response["Content-Encoding"] = gzip.compress(response.content, 1), "gzip"
        return response

    return compressing


# For large answers of numbers. Django's own `gzip_page` compresses harder, which takes longer than it saves.
compressed = method_decorator(_compress, name="dispatch")


def explain_error(error: Exception, context: dict[str, Any]) -> Response | None:
    from rest_framework.views import exception_handler  # that module imports this one's classes

    return exception_handler(ParseError(str(error)) if isinstance(error, InputError) else error, context)


@csrf_exempt
def unknown_path(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"detail": "There is nothing at this address. /api/docs/ lists the API."}, status=404)


def visible_site(request: Request, slug: str) -> Site:
    site = Site.objects.visible_to(request.user).filter(slug=slug).first()
    if site is None:
        raise NotFound(f"There is no site {slug}, or it is private.")
    return site


def visible_sensor(request: Request, slug: str) -> Sensor:
    sensor = Sensor.objects.visible_to(request.user).select_related("site").filter(slug=slug).first()
    if sensor is None:
        raise NotFound(f"There is no sensor {slug}, or it is private.")
    return sensor


def site_for_page(request: HttpRequest, slug: str) -> Site:
    if (site := Site.objects.visible_to(request.user).filter(slug=slug).first()) is None:
        raise SignInFirst
    return site


def sensor_for_page(request: HttpRequest, slug: str) -> Sensor:
    if (sensor := Sensor.objects.visible_to(request.user).select_related("site").filter(slug=slug).first()) is None:
        raise SignInFirst
    return sensor


def may_read_fine(request: Request | HttpRequest, site: Site) -> bool:
    """Whether the caller may learn of less than a second: a member of the site, with the permission."""
    user = request.user
    return user.has_perm("sensors.read_fine_frames") and Site.objects.of_member(user).filter(pk=site.pk).exists()


def requested_bounds(request: Request, prefix: str = "") -> tuple[int | None, int | None]:
    """`start` and `end` in whole seconds: finer bounds would let two answers be subtracted into single frames."""
    start, end = (
        parse_stamp(text, name).timestamp() if (text := request.query_params.get(name)) else None
        for name in (f"{prefix}start", f"{prefix}end")
    )
    if start is not None and end is not None and end <= start:
        raise InputError("`end` must be after `start`.")
    return None if start is None else math.floor(start), None if end is None else math.ceil(end)


def requested_when(request: Request, prefix: str = "") -> When:
    return When(*(request.query_params.get(prefix + name) or None for name in ("period", "days")))


def requested_flag(request: Request, name: str) -> bool:
    return parse_flag(request.query_params.get(name, "false"), name)


def parse_flag(text: str, name: str) -> bool:
    if (text := text.lower()) not in ("true", "1", "false", "0"):
        raise InputError(f"`{name}` must be true or false.")
    return text in ("true", "1")


def requested_number(request: Request, name: str, default: float, lowest: float, highest: float) -> float:
    try:
        number = float(request.query_params.get(name) or default)
    except ValueError:
        number = math.nan
    if not lowest <= number <= highest:
        raise InputError(f"`{name}` must be a number from {lowest:g} to {highest:g}.")
    return number
