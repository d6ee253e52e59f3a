import gzip
import hashlib
import math
from collections.abc import Callable

from django.http import HttpResponse, HttpResponseBase, JsonResponse
from django.utils.cache import get_conditional_response
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.sensors import api
from apps.sensors.models import Sensor
from apps.soundscape.indicators import INDICATORS
from apps.streets import formats
from apps.streets.estimates import Period, Question, SiteEstimate
from apps.streets.search import search
from apps.streets.shapes import Box, Edition, drawn, drawn_whole
from apps.streets.shelf import Busy, Shelf
from ml.errors import InputError

GEOJSON, GEOPACKAGE = api.GeoJsonRenderer.media_type, "application/geopackage+sqlite3"
PERIOD = [*api.PERIOD, *api.WHEN]
QUESTION = [
    OpenApiParameter("indicator", enum=list(INDICATORS), default="laeq_db"),
    *PERIOD,
    *(OpenApiParameter(f"minus_{p.name}", p.type, enum=p.enum, description="Of a period to subtract.") for p in PERIOD),
]
ESTIMATES = Shelf()


class BaseMapView(APIView):
    @extend_schema(
        summary="A site's own base map",
        parameters=[OpenApiParameter("bbox", description="West, south, east and north, in degrees, with commas.")],
        responses={(200, GEOJSON): OpenApiTypes.OBJECT},
    )
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        """In drawing order, with `credits`. If `complete` is false the smallest shapes are missing: give a `bbox`."""
        edition, box = Edition.of(api.visible_site(request, slug)), _requested_box(request)
        tag = f'W/"{hashlib.sha256(repr((edition, box)).encode()).hexdigest()[:20]}"'
        response = get_conditional_response(request._request, tag) or _packed(
            request, drawn(edition, box) if box else drawn_whole(edition), GEOJSON
        )
        response["ETag"] = tag
        return response


class StreetsView(APIView):
    @extend_schema(summary="Find a street by name", parameters=[OpenApiParameter("q")], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The best matches, whatever their case, accents and order of words, each with its nearest sensors."""
        site = api.visible_site(request, slug)
        sensors = site.sensors.visible_to(request.user).exclude(state=Sensor.State.RETIRED)
        return Response({"streets": search(Edition.of(site), sensors, request.query_params.get("q", ""))})


class EstimateView(APIView):
    @extend_schema(
        summary="The estimate between sensors, as columns", parameters=QUESTION, responses=OpenApiTypes.OBJECT
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        """The values of `estimate.geojson`'s street pieces, in their order, for as long as `layout` is the same."""
        return _estimate(request, slug, formats.light, "application/json")


class EstimateGeoJsonView(APIView):
    @extend_schema(
        summary="The estimate between sensors, as GeoJSON",
        parameters=[*QUESTION, OpenApiParameter("download", bool, description="As a file, with its unit and method.")],
        responses={(200, GEOJSON): OpenApiTypes.OBJECT},
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        """Street pieces with a 90 % interval, or contours where there are no streets, and the leave-one-out error."""
        if api.requested_flag(request, "download"):
            return _estimate(request, slug, formats.geojson_file, GEOJSON, ".geojson")
        return _estimate(request, slug, formats.geojson, GEOJSON)


class EstimateGeoPackageView(APIView):
    @extend_schema(
        summary="The estimate between sensors, as a GeoPackage",
        parameters=QUESTION,
        responses={(200, GEOPACKAGE): bytes},
    )
    def get(self, request: Request, slug: str) -> HttpResponse:
        return _estimate(request, slug, formats.geopackage, GEOPACKAGE, ".gpkg")


def _estimate(
    request: Request, slug: str, write: Callable[[SiteEstimate], bytes], media_type: str, suffix: str = ""
) -> HttpResponse:
    site, question = api.visible_site(request, slug), _requested_question(request)
    # Only those who see the same sensors share an answer, and it is made from those very sensors.
    visible = tuple(site.sensors.visible_to(request.user).order_by("pk").values_list("pk", flat=True))
    try:
        body = ESTIMATES.get(
            (Edition.of(site), visible, question, write),
            lambda: gzip.compress(write(SiteEstimate(site, site.sensors.filter(pk__in=visible), question)), 3),
        )
    except Busy:
        # A browser would save a 202 as the file.
        detail = {"detail": "Estimates are being computed. Ask again in a moment."}
        return JsonResponse(detail, status=503 if suffix else 202, headers={"Retry-After": "1"})
    response = _packed(request, body, media_type)
    if suffix:
        response["Content-Disposition"] = content_disposition_header(True, f"{slug}-{question.indicator}{suffix}") or ""
    return response


def _packed(request: Request, gzipped: bytes, media_type: str) -> HttpResponse:
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return HttpResponse(gzipped, media_type, headers={"Content-Encoding": "gzip", "Vary": "Accept-Encoding"})
    return HttpResponse(gzip.decompress(gzipped), media_type, headers={"Vary": "Accept-Encoding"})


def _requested_question(request: Request) -> Question:
    if (indicator := request.query_params.get("indicator") or "laeq_db") not in INDICATORS:
        raise InputError(f"`indicator` must be one of {', '.join(INDICATORS)}.")
    period, minus = (
        Period(*api.requested_bounds(request, prefix), api.requested_when(request, prefix)) for prefix in ("", "minus_")
    )
    if minus != Period() and minus[:2] == (None, None):
        raise InputError("Give the period to subtract, as `minus_start` and `minus_end`.")
    return Question(indicator, period, None if minus == Period() else minus)


def _requested_box(request: Request) -> Box | None:
    if not (text := request.query_params.get("bbox")):
        return None
    try:
        west, south, east, north = map(float, text.split(","))
    except ValueError:
        west = south = east = north = math.nan
    if not (-720 <= west < east <= 720 and -90 <= south < north <= 90):
        raise InputError("`bbox` must be west,south,east,north in degrees.")
    return west, south, east, north
