"""The OpenAPI description: YAML, or JSON with `?format=json`."""

from functools import cache
from typing import Any

from django.utils import translation
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularAPIView
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response


class SchemaView(SpectacularAPIView):
    content_negotiation_class: Any = DefaultContentNegotiation
    schema = None  # it does not describe itself

    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return Response(_description())


@cache
def _description() -> dict[str, Any]:
    """Made once, since anyone may ask for it and it reads every view."""
    with translation.override(None):
        return SchemaGenerator().get_schema(public=True)
