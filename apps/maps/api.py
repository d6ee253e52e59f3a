from django.utils.decorators import method_decorator
from django.views.decorators.gzip import gzip_page
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.maps.features import drop_empty_columns, latest_features, period_features
from apps.sensors import api


@method_decorator(gzip_page, name="dispatch")
class SensorsGeoJsonView(APIView):
    renderer_classes = [api.GeoJsonRenderer]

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
            features = latest_features(site, site.sensors.visible_to(request.user))
        else:
            features = period_features(
                site, site.sensors.visible_to(request.user), start_s, end_s, fine=api.may_read_fine(request, site)
            )
        if api.requested_flag(request, "omit_empty"):
            drop_empty_columns(features)
        return Response({"type": "FeatureCollection", "name": slug, "features": features})
