"""The ratings of a site, as a page and as a file."""

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.views import APIView

from apps.ratings.models import Rating, Survey
from apps.ratings.pairing import batches
from apps.ratings.results import results
from apps.reports.exports.formats import csv
from apps.reports.pacing import paced_page, turn
from apps.sensors import api
from apps.sensors.models import Site


@require_safe
@paced_page
def ratings_page(request: HttpRequest, slug: str) -> HttpResponse:
    site = api.site_for_page(request, slug)
    if not Survey.objects.filter(site=site).exists():
        raise Http404
    with turn(request):
        context = results(site, request.user)
    manages = request.user.is_staff and Site.objects.of_member(request.user).filter(pk=site.pk).exists()
    return render(request, "ratings/site.html", context | {"manages": manages})


class RatingsCsvView(APIView):
    @extend_schema(
        summary="Export ratings",
        parameters=[*api.PERIOD, OpenApiParameter("sensor", description="Only this sensor's.")],
        responses={(200, "text/csv"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        """Each rating, with the predictions and levels of its moment. For the site's members and guests."""
        site = api.visible_site(request, slug)
        if not Site.objects.of_insider(request.user).filter(pk=site.pk).exists():
            raise PermissionDenied("Single ratings are shown only to the site's members and guests.")
        ratings = Rating.objects.filter(sensor__site=site).order_by("start_s", "id")
        if sensor := request.query_params.get("sensor"):
            if not sensor.isprintable() or not site.sensors.filter(slug=sensor).exists():
                raise NotFound(f"There is no sensor {sensor} in {slug}.")
            ratings = ratings.filter(sensor__slug=sensor)
        start_s, end_s = api.requested_bounds(request)
        ratings = ratings.filter(start_s__gte=start_s or 0, start_s__lt=2**62 if end_s is None else end_s)
        headers = {"Content-Disposition": f'attachment; filename="{site.slug}-ratings.csv"'}
        return StreamingHttpResponse(csv.write(batches(site, ratings), {}), "text/csv; charset=utf-8", headers=headers)
