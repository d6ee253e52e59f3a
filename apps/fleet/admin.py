"""Actions on the admin's list of sensors."""

import hashlib

from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from apps.fleet.lists.views import download, tokens_page
from apps.fleet.views import admin_page
from apps.sensors import tokens
from apps.sensors.admin import SensorAdmin
from apps.sensors.forms import save_sensors
from apps.sensors.models import Sensor


@admin.action(description=_("Export the selected sensors as CSV"), permissions=["view"])
def export_csv(page: admin.ModelAdmin, request: HttpRequest, sensors: QuerySet[Sensor]) -> HttpResponse:
    return download(sensors, "csv")


@admin.action(description=_("Export the selected sensors as GeoJSON"), permissions=["view"])
def export_geojson(page: admin.ModelAdmin, request: HttpRequest, sensors: QuerySet[Sensor]) -> HttpResponse:
    return download(sensors, "geojson")


@admin.action(description=_("Replace the tokens of the selected sensors"), permissions=["change"])
def replace_tokens(page: admin.ModelAdmin, request: HttpRequest, chosen: QuerySet[Sensor]) -> HttpResponse:
    sensors = list(chosen.filter(site__simulated=False).order_by("slug"))
    # The form names the tokens that it replaces, so reloading the answer does not replace the new ones.
    present = hashlib.sha256("".join(sensor.token_digest for sensor in sensors).encode()).hexdigest()
    if request.POST.get("replaces") != present:
        selected = request.POST.getlist("_selected_action")
        return admin_page(
            request, "replace", _("Replace tokens"), count=len(sensors), present=present, selected=selected
        )
    new = [(sensor, tokens.new_token(tokens.SENSOR_PREFIX)) for sensor in sensors]
    for sensor, token in new:
        sensor.token_digest = tokens.digest(token)
    with transaction.atomic():
        save_sensors(sensors, ["token_digest"])
        LogEntry.objects.log_actions(str(request.user.pk), sensors, CHANGE, "Replaced the token.")
    return tokens_page(request, new)


SensorAdmin.actions = [*SensorAdmin.actions, export_csv, export_geojson, replace_tokens]  # type: ignore[list-item]
