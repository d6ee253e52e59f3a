from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.reports import pacing
from apps.reports.comparison import study, wording
from apps.reports.comparison.question import CONTROLS, MAX_WEEKS, ComparisonQuestion
from apps.sensors import api
from apps.sensors.models import Site
from apps.soundscape import history


def _answer(request: HttpRequest | Request, site: Site, question: ComparisonQuestion) -> dict[str, Any]:
    with pacing.turn(request), history.snapshot():
        return study.Study(site, question).answer()


@pacing.paced_page
def comparison_page(request: HttpRequest, slug: str) -> HttpResponse:
    site = api.site_for_page(request, slug)
    question = ComparisonQuestion(request.GET, site.sensors.visible_to(request.user))
    asked = {name: request.GET.get(name) or field.initial or "" for name, field in question.fields.items()}
    chosen = request.GET.getlist("control")
    asked["controls"] = asked["controls"] or ("chosen" if chosen else "suggested")
    context = {"site": site, "form": question, "asked": asked, "chosen": chosen, "near_m": study.NEAR_M}
    if asked["date"] and question.is_valid():
        answer = _answer(request, site, question)
        chosen = [control["sensor"] for control in answer["controls"]]
        # Suggestions could change as data comes, so a link names the controls that it was made with.
        pinned = asked | {"controls": "chosen" if chosen else "none", "control": chosen}
        query = urlencode({name: value for name, value in pinned.items() if value}, doseq=True)
        context |= {"answer": answer, "chosen": chosen, "query": query, **wording.present(answer)}
    return render(request, "reports/compare.html", context, status=400 if asked["date"] and question.errors else 200)


class ComparisonView(APIView):
    @extend_schema(
        summary="Compare the weeks before and after a change",
        parameters=[
            OpenApiParameter("sensor", required=True),
            OpenApiParameter("date", OpenApiTypes.DATE, required=True, description="The change's first local day."),
            OpenApiParameter("weeks_before", int, default=4, description=f"Up to {MAX_WEEKS}."),
            OpenApiParameter("weeks_after", int, default=4, description=f"Up to {MAX_WEEKS}."),
            OpenApiParameter("skip_days", int, default=0, description="From `date` to the start of the weeks after."),
            OpenApiParameter("controls", enum=[name for name, _ in CONTROLS]),
            OpenApiParameter("control", many=True, description="A control sensor, in place of those suggested."),
            *api.WHEN,
        ],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, slug: str) -> Response:
        """`changes` has each indicator's change, less that at the controls, from `low` to `high` with 95 % confidence.
        With too little data it is null, and `reason` says why."""
        site = api.visible_site(request, slug)
        question = ComparisonQuestion(request.query_params, site.sensors.visible_to(request.user))
        return Response(_answer(request, site, question))
