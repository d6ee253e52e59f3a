"""The page. Its charts read the public API, so it shows nothing that a program could not ask for."""

import time
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.dashboard.exclusions import EXCLUDE, LIFT, MAX_REASON
from apps.sensors import api
from apps.sensors.models import Sensor
from apps.sensors.staff import may_manage
from apps.soundscape import history
from apps.soundscape.indicators import INDICATORS, REPORTED_SOURCES, SOURCE_COLOURS, SOURCE_LABELS
from apps.soundscape.models import Latest
from ml.indicators.clock import PERIOD_NAMES

# The first of each is shown at first.
BY_HOUR = ("laeq_db", "pleasantness", *(f"presence_{source}" for source in REPORTED_SOURCES))
BY_DAY = tuple(dict.fromkeys(("laeq_db", "lden_db", "lnight_db", *INDICATORS)))


@require_safe
def sensor_page(request: HttpRequest, id: str) -> HttpResponse:
    sensor = api.sensor_for_page(request, id)
    site = sensor.site
    page = {
        "sensor": sensor.slug,
        "status": _status(sensor),
        "fine": api.may_read_fine(request, site),
        "may_lift": may_manage(request.user, LIFT, site),
        "limits_db": site.limits_db,
        "parts_of_day": [PERIOD_NAMES[part] for part in site.day_periods.hours().argmax(axis=0)],
        "indicators": {key: indicator.describe() for key, indicator in INDICATORS.items()},
        "sources": {name: {"label": label, "colour": SOURCE_COLOURS[name]} for name, label in SOURCE_LABELS.items()},
    }
    context = {
        "site": site,
        "sensor": sensor,
        "page": page,
        "may_exclude": may_manage(request.user, EXCLUDE, site),
        "max_reason": MAX_REASON,
        "source_choices": [(source, SOURCE_LABELS[source]) for source in REPORTED_SOURCES],
        "week_choices": [INDICATORS[key] for key in BY_HOUR],
        "calendar_choices": [INDICATORS[key] for key in BY_DAY],
    }
    return render(request, "sensor.html", context)


class StatusView(APIView):
    """What an open page asks every few seconds."""

    schema = None

    def get(self, request: Request, id: str) -> Response:
        return Response(_status(api.visible_sensor(request, id)))


def _status(sensor: Sensor) -> dict[str, Any]:
    status = {"sensor": sensor.slug, "name": str(sensor), "state": sensor.state, "time_s": time.time()}
    with history.snapshot():
        if (latest := Latest.objects.filter(sensor=sensor).first()) is None:
            return status | dict.fromkeys(("first_s", "end_s", "stale_at_s", "laeq_db"))
        (minute,) = history.summaries(sensor.site, [(sensor.pk, latest.start_s, latest.end_s)])
        first_s, _ = history.extents([sensor.pk]).get(sensor.pk, (None, None))
    times = {"first_s": first_s, "end_s": latest.end_s, "stale_at_s": latest.stale_at_s}
    return status | times | {"laeq_db": minute["laeq_db"]}
