from datetime import date
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.maps.tiles import allow_tiles
from apps.reports import pacing
from apps.reports.monthly import layout
from apps.reports.monthly.report import ReportQuestion, compile_report, months_with_data, usual_month
from apps.sensors import api
from apps.sensors.models import Site
from apps.soundscape import history
from apps.soundscape.indicators import INDICATORS


def _report(
    request: HttpRequest | Request, site: Site, question: ReportQuestion
) -> tuple[dict[str, Any], date, list[date]]:
    """With its month, and the months that there is a choice of."""
    asked = question.checked()
    with pacing.turn(request), history.snapshot():
        sensors = [asked["sensor"]] if asked["sensor"] else list(question.sensors)
        months = months_with_data(site, sensors)
        month = asked["month"] or usual_month(site, months)
        member = Site.objects.of_member(request.user).filter(pk=site.pk).exists()
        report = compile_report(site, sensors, month, single=bool(asked["sensor"]), member=member)
    return report, month, sorted({month, *months}, reverse=True)


@pacing.paced_page
def report_page(request: HttpRequest, slug: str) -> HttpResponseBase:
    site = api.site_for_page(request, slug)
    question = ReportQuestion(request.GET, site.sensors.visible_to(request.user))
    if "sensor" in question.errors:
        raise api.SignInFirst
    context = {"site": site, "form": question, "sensor": question.cleaned_data["sensor"]}
    if not question.is_valid():
        return render(request, "reports/report.html", context, status=400)
    report, month, months = _report(request, site, question)
    context |= {"report": report, "month": month, "months": months, **layout.present(report)}
    context["page"] = {
        "slug": slug,
        "basemap": reverse("basemap", args=[slug]),
        "markers": context["markers"],
        "indicator": INDICATORS["lden_db"].describe(),
        **site.tiles(),
    }
    return allow_tiles(request, render(request, "reports/report.html", context), [site])


class ReportView(APIView):
    @extend_schema(
        summary="The figures of a monthly report",
        parameters=[
            OpenApiParameter("month", description="Such as 2027-01. By default, the last with data that is over."),
            OpenApiParameter("sensor", description="By default, the whole site."),
        ],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, slug: str) -> Response:
        """Each of `places` has its `levels`, whose `verdict` is `within`, `above` or `unknown` if there is a limit."""
        site = api.visible_site(request, slug)
        question = ReportQuestion(request.query_params, site.sensors.visible_to(request.user))
        return Response(_report(request, site, question)[0])
