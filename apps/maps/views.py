import time
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from typing import Any

from csp.decorators import csp_replace
from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext_lazy as _
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.gzip import gzip_page
from django.views.i18n import JavaScriptCatalog

from apps.maps.features import site_columns
from apps.maps.tiles import allow_tiles
from apps.sensors import api
from apps.sensors.models import Site
from apps.soundscape import named
from apps.soundscape.indicators import AMBIANCE_LABELS, INDICATORS, SOURCE_LABELS
from ml.sources import MAIN_SOURCES

FIRST_LAYERS = ("pleasantness", "laeq_db", *(f"presence_{source}" for source in MAIN_SOURCES))
GROUPS = {
    "levels": _("Levels"),
    "sources": _("Other sources"),
    "named": _("Named sounds"),
    "impression": _("Impression"),
    "pattern": _("Pattern"),
}
SHARED_MODULES = ("api.js", "clock.js", "colours.js", "dom.js", "numbers.js", "words.js")


@gzip_page
def front_page(request: HttpRequest) -> HttpResponseBase:
    """The map of the first site that has sensors, or else of the first site."""
    sites = Site.objects.visible_to(request.user)
    if site := sites.filter(sensors__isnull=False).first() or sites.first():
        return _map(request, site)
    return render(request, "no_site.html")


@gzip_page
def site_page(request: HttpRequest, slug: str) -> HttpResponseBase:
    return _map(request, api.site_for_page(request, slug))


@gzip_page
@xframe_options_exempt
@csp_replace({"frame-ancestors": None})  # type: ignore[arg-type]  # its types allow no argument but the request
def embedded_page(request: HttpRequest, slug: str) -> HttpResponseBase:
    """For a frame in any other page, which is safe because it shows and does only what the public may."""
    request.user = AnonymousUser()
    _speak_as_asked(request)
    if site := Site.objects.visible_to(request.user).filter(slug=slug).first():
        return _map(request, site, embedded=True)
    return render(request, "404.html", {"embedded": True}, status=404)


@gzip_page
def words(request: HttpRequest) -> HttpResponseBase:
    """The scripts' catalogue. A page names its own language, which need not be the visitor's."""
    _speak_as_asked(request)
    return JavaScriptCatalog.as_view(packages=["apps.maps"])(request)


def _speak_as_asked(request: HttpRequest) -> None:
    with suppress(LookupError):
        translation.activate(translation.get_supported_language_variant(request.GET.get("lang", "")))


def _map(request: HttpRequest, site: Site, *, embedded: bool = False) -> HttpResponseBase:
    layers = [*INDICATORS.values(), *(source.indicator for source in named.of_sites([site.pk]).values())]
    others = [indicator for indicator in layers if indicator.key not in FIRST_LAYERS]
    groups = [(label, [each for each in others if each.group == group]) for group, label in GROUPS.items()]
    context = {
        "site": site,
        "sites": Site.objects.visible_to(request.user),
        "embedded": embedded,
        "first_layers": [INDICATORS[key] for key in FIRST_LAYERS],
        "other_layers": [(label, members) for label, members in groups if members],
        "main_sources": [(source, SOURCE_LABELS[source]) for source in MAIN_SOURCES],
        "modules": _modules(),
        "page": _page_data(request, site) | {"embedded": embedded, "indicators": [each.describe() for each in layers]},
    }
    return allow_tiles(request, render(request, "map.html", context), [site])


def _page_data(request: HttpRequest, site: Site) -> dict[str, Any]:
    """With the sensors' latest values, so that the first drawing waits for no request."""
    return {
        "slug": site.slug,
        "name": site.name,
        "path": site.map_path,
        "basemap": reverse("basemap", args=[site.slug]),
        **site.tiles(),
        "periods": asdict(site.day_periods),
        "limits": site.limits_db,
        "sources": SOURCE_LABELS,
        "ambiances": AMBIANCE_LABELS,
        "columns": site_columns(site, site.sensors.visible_to(request.user)),
        "time_s": time.time(),
    }


@cache
def _modules() -> list[str]:
    """Named in the page, so that the browser asks for all at once and not import by import."""
    own = sorted((settings.BASE_DIR / "frontend" / "map").glob("*.js"))
    return [*SHARED_MODULES, *(f"map/{path.name}" for path in own)]
