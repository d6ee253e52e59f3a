"""Who is asking: a sensor, which may only write its own frames, or a user's program, which may only read."""

from typing import Any

from django.contrib.auth.models import User
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from apps.sensors import tokens
from apps.sensors.models import ApiKey


class _Bearer(BaseAuthentication):
    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class ApiKeyAuthentication(_Bearer):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        key = tokens.bearer(request.META.get("HTTP_AUTHORIZATION", ""))
        if not key or key.startswith(tokens.SENSOR_PREFIX):  # a sensor reads what any visitor reads
            return None
        found = ApiKey.objects.select_related("user").filter(digest=tokens.digest(key), user__is_active=True).first()
        if found is None:
            raise AuthenticationFailed("This API key is not known.")
        return found.user, None


class SensorAuthentication(_Bearer):
    """Names a sensor's token in the OpenAPI description. The view checks it, by `apps.ingest.admission`."""

    def authenticate(self, request: Request) -> None:
        return None


class _ApiKeyScheme(OpenApiAuthenticationExtension):
    target_class: Any = ApiKeyAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class _SensorScheme(_ApiKeyScheme):
    target_class = SensorAuthentication
    name = "sensorToken"
