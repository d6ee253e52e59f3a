from django.utils.decorators import method_decorator
from django.views.decorators.gzip import gzip_page
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework_gis.serializers import GeoFeatureModelSerializer

from apps.maps.models import Shape
from apps.sensors import api


class ShapeSerializer(GeoFeatureModelSerializer):
    class Meta:
        model = Shape
        geo_field = "geometry"
        fields = ["kind", "subkind", "name"]


@method_decorator(gzip_page, name="dispatch")
class BaseMapView(APIView):
    renderer_classes = [api.GeoJsonRenderer]

    @extend_schema(summary="A site's own base map", responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        shapes = sorted(
            api.visible_site(request, slug).shapes.order_by("pk"), key=lambda s: Shape.Kind.values.index(s.kind)
        )
        return Response(ShapeSerializer(shapes, many=True).data)
