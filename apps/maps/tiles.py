"""Letting a page load its sites' tiles, which the content policy would otherwise refuse."""

import re
from collections.abc import Iterable

from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponseBase

from apps.sensors.models import Site

# Leaflet's {s} stands for a subdomain. Nothing else may pass: an address is typed by staff, and goes into a header.
ORIGIN = re.compile(r"(https?://)([\w{}-]*\{s\}[\w-]*\.)?([a-z0-9.-]+(?::\d+)?)/", re.IGNORECASE | re.ASCII)


def allow_tiles(request: HttpRequest, response: HttpResponseBase, sites: Iterable[Site]) -> HttpResponseBase:
    found = filter(None, (ORIGIN.match(site.tiles_url) for site in sites))
    origins = sorted({f"{match[1]}{'*.' if match[2] else ''}{match[3]}" for match in found})
    return csp_update({"img-src": origins})(lambda _: response)(request)
