"""The fleet page."""

import time
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.formats import number_format
from django.utils.functional import Promise
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from apps.alerts import microphones, words
from apps.alerts.models import BREAK_S, Message, Patrol, Trouble
from apps.fleet import disk, overview
from apps.sensors.admin import last_heard, managed_sites
from apps.sensors.models import Sensor

PAGE_SENSORS = 100
WARNING_DAYS = 30


def sensor_admin() -> admin.ModelAdmin:
    return admin.site.get_model_admin(Sensor)


def admin_page(request: HttpRequest, template: str, title: str | Promise, **context: Any) -> HttpResponse:
    context = {**admin.site.each_context(request), "title": title, **context}
    return TemplateResponse(request, f"admin/fleet/{template}.html", context)


def fleet(request: HttpRequest) -> HttpResponse:
    if not sensor_admin().has_view_permission(request):
        raise PermissionDenied
    now_s, sites = int(time.time()), list(managed_sites(request).prefetch_related("brokers"))
    chosen = [site for site in sites if site.slug == request.GET.get("site")] or sites
    sensors = Sensor.objects.filter(site__in=chosen)
    counts, shown = overview.standings(sensors), overview.ranked(sensors)
    if (standing := request.GET.get("show")) in overview.STANDINGS:
        shown = shown.filter(rank=overview.STANDINGS.index(standing))
    if text := request.GET.get("q", "").replace("\0", "").strip():
        shown = shown.filter(Q(slug__icontains=text) | Q(name__icontains=text))
    page = Paginator(shown.select_related("site").prefetch_related("troubles"), PAGE_SENSORS).get_page(
        request.GET.get("page")
    )
    labels = dict(Trouble.Kind.choices) | {"unheard": _("Never heard"), "working": _("Working"), "paused": _("Paused")}
    rows = [
        (sensor, labels[overview.STANDINGS[sensor.rank]], overview.findings(sensor), last_heard(sensor))
        for sensor in page
    ]
    patrol = Patrol.objects.first()
    failing = Message.objects.filter(rule__site__in=chosen, made_s__gt=now_s - 86_400, test=False).exclude(error="")
    backlog = overview.backlog(sensors, now_s)
    return admin_page(
        request,
        "fleet",
        _("Fleet"),
        sites=sites,
        brokers=[each for site in chosen for each in site.brokers.all() if each.state in ("failing", "unserved")],
        page=page,
        rows=rows,
        total=counts.total(),
        troubled=sum(counts[kind] for kind in Trouble.Kind.values),
        compared=sensors.filter(state=Sensor.State.ACTIVE, health__comparable=True).count(),
        filters=[(name, labels[name], counts[name]) for name in overview.STANDINGS if counts[name]],
        checked=words.duration(max(now_s - patrol.last_s, 0)) if patrol else None,
        unchecked=patrol is None or now_s - patrol.last_s > BREAK_S,
        failing=failing.count() if admin.site.get_model_admin(Message).has_view_permission(request) else 0,
        backlog={name: value and words.duration(value) for name, value in backlog.items()}
        | {"sensors": backlog["sensors"]},
        # The disk is shared by all the sites, so its figures would tell of the others.
        disk=_disk(disk.outlook()) if request.user.is_superuser else None,
    )


@require_POST
def accept_spectrum(request: HttpRequest, pk: int) -> HttpResponse:
    sensor = get_object_or_404(sensor_admin().get_queryset(request), pk=pk)
    if not sensor_admin().has_change_permission(request, sensor):
        raise PermissionDenied
    microphones.accept(sensor, int(time.time()))
    sensor_admin().log_change(request, sensor, "Accepted its spectrum as normal.")
    messages.success(request, _("%(sensor)s will be compared with how it sounds from now on.") % {"sensor": sensor})
    return HttpResponseRedirect(reverse("fleet"))


def _disk(outlook: disk.Outlook | None) -> dict[str, Any]:
    if outlook is None:
        return {"headline": _("Not measured yet")}
    sizes = {name: _size(getattr(outlook, f"{name}_bytes") or 0) for name in ("database", "free", "total")}
    rate, notes = outlook.daily_bytes, [_("The database holds %(database)s.") % sizes]
    if outlook.free_bytes is None:
        headline = _("Free space unknown")
        notes.append(
            _("Its disk cannot be seen from this machine. For a forecast, give its room in TIERCE_DATABASE_GB.")
        )
    else:
        declared = _("That leaves %(free)s of the %(total)s given in TIERCE_DATABASE_GB.")
        notes.append((declared if outlook.declared else _("The disk has %(free)s free of %(total)s.")) % sizes)
        if rate is None:
            headline = _("%(free)s free") % sizes
        elif outlook.days is None:
            headline = _("Not filling up")
        else:
            headline = _("Full in about %(time)s") % {"time": _roughly(outlook.days)}
    if rate is None:
        notes.append(_("A forecast needs three hours of measurements."))
    else:
        values = {"size": _size(max(rate.usual, 0)), "time": words.duration(outlook.span_s)}
        notes.append(_("It usually takes %(size)s more a day, judging by the last %(time)s.") % values)
    if outlook.soonest_days is not None:
        text = _("If jumps such as imports go on as they did, it is full in %(time)s.")
        notes.append(text % {"time": _roughly(outlook.soonest_days)})
    urgent = outlook.days is not None and outlook.days < WARNING_DAYS
    return {"headline": headline, "notes": notes, "outlook": outlook, "urgent": urgent}


def _roughly(days: float) -> str:
    return words.duration(float(f"{days:.2g}") * 86_400)


def _size(count: float) -> str:
    unit, scale = (_("%(size)s GB"), 1e9) if count >= 1e9 else (_("%(size)s MB"), 1e6)
    return unit % {"size": number_format(round(count / scale, 1), force_grouping=True)}
