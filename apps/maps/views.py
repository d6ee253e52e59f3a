from dataclasses import asdict

from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.views.decorators.gzip import gzip_page
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework_gis.serializers import GeoFeatureModelSerializer

from apps.maps.features import drop_empty_columns, latest_features, period_features
from apps.maps.indicators import INDICATORS
from apps.maps.models import Shape
from apps.sensors import api
from apps.sensors.models import Site


class GeoJsonRenderer(api.JsonRenderer):
    media_type = "application/geo+json"


class ShapeSerializer(GeoFeatureModelSerializer):
    class Meta:
        model = Shape
        geo_field = "geometry"
        fields = ["kind", "subkind", "name"]


def front_page(request: HttpRequest) -> HttpResponse:
    """The map of the first site that has sensors, or else of the first site."""
    sites = Site.objects.visible_to(request.user)
    if site := sites.filter(sensors__isnull=False).first() or sites.first():
        return site_page(request, site.slug)
    return render(request, "no_site.html")


def site_page(request: HttpRequest, slug: str) -> HttpResponse:
    sites = Site.objects.visible_to(request.user)
    site = next((site for site in sites if site.slug == slug), None)
    if site is None:
        if request.user.is_authenticated:
            raise Http404
        return redirect_to_login(request.get_full_path())
    page = {
        "slug": site.slug,
        "timezone": site.timezone,
        "geojson": reverse("geojson", args=[slug]),
        "basemap": reverse("basemap", args=[slug]),
        "indicators": list(map(asdict, INDICATORS)),
        **site.tiles(),
    }
    return render(request, "map.html", {"site": site, "sites": sites, "indicators": INDICATORS, "page": page})


@method_decorator(gzip_page, name="dispatch")
class SensorsGeoJsonView(APIView):
    renderer_classes = [GeoJsonRenderer]

    @extend_schema(
        summary="A site's sensors as GeoJSON",
        parameters=[*api.PERIOD, OpenApiParameter("omit_empty", bool)],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, slug: str) -> Response:
        """Points with flat summary properties. With no period, each sensor's last minute of data."""
        site = api.visible_site(request, slug)
        start_s, end_s = api.requested_bounds(request)
        if start_s is None and end_s is None:
            features = latest_features(site, site.sensors.all())
        else:
            features = period_features(site, start_s, end_s, fine=api.may_read_fine(request, site))
        if api.requested_flag(request, "omit_empty"):
            drop_empty_columns(features)
        return Response({"type": "FeatureCollection", "name": slug, "features": features})


@method_decorator(gzip_page, name="dispatch")
class BaseMapView(APIView):
    renderer_classes = [GeoJsonRenderer]

    @extend_schema(summary="A site's own base map", responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        shapes = sorted(
            api.visible_site(request, slug).shapes.order_by("pk"), key=lambda s: Shape.Kind.values.index(s.kind)
        )
        return Response(ShapeSerializer(shapes, many=True).data)
