"""Letting a page load its sites' tiles, which the content policy would otherwise refuse."""

from collections.abc import Iterable

from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponseBase

from apps.sensors.models import Site


def allow_tiles(request: HttpRequest, response: HttpResponseBase, sites: Iterable[Site]) -> HttpResponseBase:
    origins = sorted({origin for site in sites for origin in site.tiles_origins})
    return csp_update({"img-src": origins})(lambda _: response)(request)
