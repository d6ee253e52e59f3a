from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse

from apps.maps.tiles import allow_tiles
from apps.sensors import api
from apps.sensors.models import Site
from apps.soundscape.indicators import INDICATORS


def front_page(request: HttpRequest) -> HttpResponseBase:
    """The map of the first site that has sensors, or else of the first site."""
    sites = Site.objects.visible_to(request.user)
    if site := sites.filter(sensors__isnull=False).first() or sites.first():
        return site_page(request, site.slug)
    return render(request, "no_site.html")


def site_page(request: HttpRequest, slug: str) -> HttpResponseBase:
    sites = Site.objects.visible_to(request.user)
    site, shown = api.site_for_page(request, slug), list(INDICATORS.values())[:5]
    page = {
        "slug": site.slug,
        "timezone": site.timezone,
        "geojson": reverse("geojson", args=[slug]),
        "basemap": reverse("basemap", args=[slug]),
        "indicators": [indicator.describe() for indicator in shown],
        **site.tiles(),
    }
    response = render(request, "map.html", {"site": site, "sites": sites, "indicators": shown, "page": page})
    return allow_tiles(request, response, [site])
