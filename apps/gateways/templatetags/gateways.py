from typing import Any
from urllib.parse import urlsplit

from django import template

from apps.sensors.models import Sensor

register = template.Library()


@register.inclusion_tag("admin/gateways/device_settings.html", takes_context=True)
def device_settings(context: template.Context, sensor: Sensor, token: str) -> dict[str, Any]:
    """What to type into each kind of device, for the page that shows a new token."""
    url = urlsplit(context["request"].build_absolute_uri("/"))
    return {
        "sensor": sensor,
        "token": token,
        "url": f"{url.scheme}://{url.netloc}",
        "host": url.hostname,
        "port": str(url.port or (443 if url.scheme == "https" else 80)),
        "https": url.scheme == "https",
        "local": url.hostname in ("127.0.0.1", "localhost", "::1"),
    }
