from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.maps.features import as_features, drop_empty_columns, site_columns, site_table
from apps.sensors import api


@api.compressed
class SensorsGeoJsonView(APIView):
    renderer_classes = [api.GeoJsonRenderer]

    @extend_schema(
        summary="A site's sensors as GeoJSON",
        parameters=[*api.PERIOD, *api.WHEN, OpenApiParameter("omit_empty", bool)],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, slug: str) -> Response:
        """Points with flat summary properties. With no period, each sensor's last minute of data."""
        site = api.visible_site(request, slug)
        asked = site.sensors.visible_to(request.user), *api.requested_bounds(request), api.requested_when(request)
        features = as_features(site_table(site, *asked, fine=api.may_read_fine(request, site)))
        if api.requested_flag(request, "omit_empty"):
            drop_empty_columns(features)
        return Response({"type": "FeatureCollection", "name": slug, "features": features})


@api.compressed
class ColumnsView(APIView):
    @extend_schema(
        summary="A site's sensors as columns", parameters=[*api.PERIOD, *api.WHEN], responses=OpenApiTypes.OBJECT
    )
    def get(self, request: Request, slug: str) -> Response:
        """What the map shows, with one entry a sensor in each list. With no period, their last minute of data."""
        site = api.visible_site(request, slug)
        asked = site.sensors.visible_to(request.user), *api.requested_bounds(request), api.requested_when(request)
        return Response(site_columns(site, *asked))
