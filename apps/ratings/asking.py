"""The form. It sets no cookie, and on site it needs no script."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from apps.ratings import limits, moments
from apps.ratings.forms import POINTS, RatingForm, SceneForm
from apps.ratings.models import Rating, Survey
from apps.ratings.pairing import paired
from apps.ratings.results import lines
from apps.ratings.scales import KEYS
from apps.sensors import api
from apps.sensors.models import Sensor


@csrf_exempt  # the token would need a cookie, so the origin is checked in its place
@require_http_methods(["GET", "HEAD", "POST"])
def rate(request: HttpRequest, id: str, kind: str) -> HttpResponse:
    sensor = api.sensor_for_page(request, id)
    survey = Survey.objects.filter(site=sensor.site).first()
    context: dict[str, Any] = {"site": sensor.site, "sensor": sensor, "survey": survey, "points": POINTS}
    if survey is None or not survey.asks(kind, sensor):
        return _refuse(request, context, _("This place is not taking ratings at the moment."), 404)
    data = request.POST if request.method == "POST" else None
    form = SceneForm(sensor, data) if kind == Rating.Kind.SCENE else RatingForm(sensor, data)
    context["form"] = form
    if isinstance(form, SceneForm):
        if form.start_s is None and data is None:
            return _refuse(request, context, _("This sensor has no scene to listen to yet."), 404)
        context["scene"] = {"sensor": sensor.slug, "startS": form.start_s, "durationS": moments.SCENE_S}
    if not form.is_valid():
        return render(request, "ratings/form.html", context, status=200 if data is None else 400)
    if not _is_from_here(request):
        return _refuse(request, context, _("Ratings are taken only from this site's own form."), 403)
    ticket, day = form.cleaned_data["ticket"], datetime.now(sensor.site.zone).date()
    answers = {key: form.cleaned_data[key] for key in KEYS}
    # A form that comes again keeps its first answers, which were given before the prediction was seen.
    if first := Rating.objects.filter(pk=ticket).values(*KEYS).first():
        context["changed"] = first != answers
    elif form.is_stale():
        return render(request, "ratings/form.html", context | {"form": form.renewed(), "stale": True}, status=409)
    else:
        if wait_s := limits.wait_s(request.META.get("REMOTE_ADDR", ""), sensor, day):
            response = render(request, "ratings/form.html", context | {"too_many": True}, status=429)
            response["Retry-After"] = wait_s
            return response
        start_s, end_s = form.period()
        rating = Rating(id=ticket, sensor=sensor, kind=kind, day=day, start_s=start_s, end_s=end_s, **answers)
        Rating.objects.bulk_create([rating], ignore_conflicts=True)  # a double tap sends it twice at once
    return render(request, "ratings/thanks.html", context | _outcome(sensor, ticket))


def _is_from_here(request: HttpRequest) -> bool:
    """Behind a proxy, the public address need not be the host that was asked for."""
    origin = request.headers.get("Origin")
    return origin is None or origin in settings.CSRF_TRUSTED_ORIGINS or origin.partition("://")[2] == request.get_host()


def _outcome(sensor: Sensor, ticket: Any) -> dict[str, Any]:
    rows = paired(sensor.site, sensor.ratings.filter(pk=ticket))
    return {"lines": lines(rows, 1), "moment": rows.row(0, named=True) if len(rows) else None}


def _refuse(request: HttpRequest, context: dict[str, Any], reason: str, status: int) -> HttpResponse:
    return render(request, "ratings/closed.html", context | {"reason": reason}, status=status)
