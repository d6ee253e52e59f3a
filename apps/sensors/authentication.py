"""Who is asking: a sensor, which may only write its own frames, or a user's program, which may only read."""

from typing import Any

from django.contrib.auth.models import AnonymousUser, User
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from apps.sensors import tokens
from apps.sensors.models import ApiKey, Sensor


class _Bearer(BaseAuthentication):
    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class ApiKeyAuthentication(_Bearer):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        key = tokens.bearer(request)
        if not key or key.startswith(tokens.SENSOR_PREFIX):  # a sensor reads what any visitor reads
            return None
        found = ApiKey.objects.select_related("user").filter(digest=tokens.digest(key), user__is_active=True).first()
        if found is None:
            raise AuthenticationFailed("This API key is not known.")
        return found.user, None


class SensorAuthentication(_Bearer):
    """Sets `request.auth` to the sensor in the address, if the token is that sensor's."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, Sensor]:
        if not (token := tokens.bearer(request)):
            raise AuthenticationFailed("Send the sensor's token in the header `Authorization: Bearer TOKEN`.")
        slug = (request.parser_context or {})["kwargs"]["id"]
        found = Sensor.objects.raw(
            "SELECT * FROM sensors_sensor WHERE slug = %s AND token_digest = %s", [slug, tokens.sensor_digest(token)]
        )
        if not found:
            raise AuthenticationFailed(f"This is not the token of a sensor named {slug}.")
        return AnonymousUser(), found[0]


class _ApiKeyScheme(OpenApiAuthenticationExtension):
    target_class: Any = ApiKeyAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class _SensorScheme(_ApiKeyScheme):
    target_class = SensorAuthentication
    name = "sensorToken"
