"""A QR code for each sensor, to print and put up beside it."""

from typing import Any
from urllib.parse import urlsplit

import segno
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from apps.sensors.models import Sensor, Site


def sheet(request: HttpRequest, site: Site) -> dict[str, Any]:
    """Private sensors get none: a poster would tell passers-by of them, and then ask them to sign in."""
    origin = request.build_absolute_uri("/")[:-1] if _is_local(settings.PUBLIC_URL) else settings.PUBLIC_URL
    active = site.sensors.filter(state=Sensor.State.ACTIVE)
    posters = []
    for sensor in active.filter(public=True):
        address = origin + reverse("rate", args=[sensor.slug])
        code = segno.make_qr(address, error="q")  # a quarter of it may be scratched or rained on
        posters.append({"sensor": sensor, "address": address, "code": code.svg_data_uri(light="#fff", omitsize=True)})
    return {
        "site": site,
        "posters": posters,
        "private": active.filter(public=False).count(),
        "local": _is_local(origin),
    }


def _is_local(address: str) -> bool:
    return urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0")
