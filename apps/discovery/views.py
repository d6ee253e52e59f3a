"""The page of recurring sounds, and what staff do: start a run, name a sound, and have a month indexed."""

from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.discovery import cataloguing, following, index
from apps.discovery.api import recurring_sound, searchable
from apps.discovery.material import neighbours
from apps.discovery.models import MAX_SOURCES, Source
from apps.ingest.reading import newest_end_s
from apps.jobs.models import Job
from apps.sensors import api
from apps.sensors.models import Sensor, Site
from apps.sensors.staff import StaffView, may_manage
from ml.errors import InputError

MAX_NAME = Source._meta.get_field("name").max_length
ACTIONS = {
    "run": "discovery.add_catalogue",
    "name": "discovery.add_source",
    "rename": "discovery.change_source",
    "remove": "discovery.delete_source",
}


@require_safe
def recurring_page(request: HttpRequest, id: str) -> HttpResponse:
    sensor = api.sensor_for_page(request, id)
    allowed = {action: may_manage(request.user, permission, sensor.site) for action, permission in ACTIONS.items()}
    job = Job.objects.unfinished().filter(user=request.user.pk or 0, arguments__sensor=sensor.pk).first()
    paths = {"path": sensor.page_path, "map": sensor.site.map_path}
    page = {"sensor": sensor.slug, **paths, "may": allowed, "job": job and job.describe(), "max_name": MAX_NAME}
    return render(request, "discovery/recurring.html", {"site": sensor.site, "sensor": sensor, "page": page})


class Naming(serializers.Serializer):
    name = serializers.CharField(max_length=MAX_NAME)
    run = serializers.IntegerField(default=0)
    component = serializers.IntegerField(default=0)


class Action(StaffView):
    def start(self, sensor: Sensor, function: Any, /, **arguments: Any) -> Response:
        """A second press follows the job of the first."""
        kind = f"{function.__module__}.{function.__name__}"
        job = Job.objects.unfinished().filter(user=self.request.user.pk, kind=kind, arguments=arguments).first()
        job = job or Job.make(self.request.user, sensor.site, function, arguments, queue="learning")
        return Response(job.describe(), 202)

    def naming(self, site: Site, but: int = 0) -> dict[str, Any]:
        """In a transaction, which then holds the site's names."""
        if not (wanted := Naming(data=self.request.data)).is_valid():
            raise InputError(_("Give a name of at most %(count)s characters.") % {"count": MAX_NAME})
        name = " ".join(wanted.validated_data["name"].split())
        Site.objects.select_for_update(no_key=True).get(pk=site.pk)
        if site.named_sources.filter(name__iexact=name).exclude(pk=but).exists():
            raise InputError(_("This site already has a source of that name."))
        return wanted.validated_data | {"name": name}


class RunView(Action):
    def post(self, request: Request, id: str) -> Response:
        sensor = self.sensor(id, ACTIONS["run"])
        if (end_s := api.requested_bounds(request)[1] or newest_end_s(sensor.pk)) is None:
            raise InputError(_("The sensor has sent no data yet."))
        return self.start(sensor, cataloguing.run, sensor=sensor.pk, end_s=end_s)


class SourcesView(Action):
    @transaction.atomic
    def post(self, request: Request, id: str) -> Response:
        sensor = self.sensor(id, ACTIONS["name"])
        wanted = self.naming(sensor.site)
        catalogue, sound = recurring_sound(sensor, wanted["component"])
        if wanted["run"] != catalogue.pk or sound["component"] in cataloguing.names(catalogue):
            raise InputError(_("These sounds have changed since the page was loaded. Load it again."))
        if sensor.site.named_sources.count() >= MAX_SOURCES:
            raise InputError(
                _("A site has at most %(count)s named sources. Remove one first.") % {"count": MAX_SOURCES}
            )
        source = sensor.site.named_sources.create(
            name=wanted["name"], found_at=sensor, component=sound["component"], factors=catalogue.factors
        )
        period = {"start_s": catalogue.start_s, "end_s": catalogue.end_s}
        return self.start(sensor, following.catch_up, sensor=sensor.pk, source=source.pk, **period)


class SourceView(Action):
    @transaction.atomic
    def put(self, request: Request, id: str, pk: int) -> Response:
        site = self.sensor(id, ACTIONS["rename"]).site
        source = get_object_or_404(site.named_sources, pk=pk)
        source.name = self.naming(site, but=pk)["name"]
        source.save(update_fields=["name"])
        return Response({"id": pk})

    @transaction.atomic
    def delete(self, request: Request, id: str, pk: int) -> Response:
        source = get_object_or_404(self.sensor(id, ACTIONS["remove"]).site.named_sources.select_for_update(), pk=pk)
        if rule := source.site.rules.filter(kind="source", source=source.key).first():
            raise InputError(_("The alert rule “%(name)s” uses this source. Change that first.") % {"name": rule.name})
        source.delete()
        return Response({"id": pk})


class IndexView(Action):
    def post(self, request: Request, id: str) -> Response:
        sensor, (time_s, _end_s) = searchable(request, id), api.requested_bounds(request)
        if time_s is None:
            raise InputError("Give the sound's `start`.")
        keys = [each.pk for each in (sensor, *neighbours(sensor, Sensor.objects.visible_to(request.user)))]
        start_s, end_s = index.month_around(sensor, time_s)
        return self.start(sensor, index.build_job, sensors=keys, start_s=start_s, end_s=end_s)
