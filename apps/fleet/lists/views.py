"""Importing and exporting in the admin. A file's rows travel in the preview's form, so the server keeps nothing."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin.models import ADDITION, CHANGE, LogEntry
from django.core import signing
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from apps.fleet.lists import planning, reading, writing
from apps.fleet.lists.planning import CHANGED, NEW, WRONG
from apps.fleet.views import admin_page, sensor_admin
from apps.sensors.admin import managed_sites
from apps.sensors.models import Sensor, Site
from ml.errors import InputError

SHOWN_ROWS = 200  # of each outcome


class ListForm(forms.Form):
    file = forms.FileField(label=_("File"))
    site = forms.ModelChoiceField(Site.objects.none(), label=_("Site of new sensors"), required=False)

    def __init__(self, request: HttpRequest) -> None:
        sites = managed_sites(request).filter(simulated=False)
        sent = request.method == "POST" and "rows" not in request.POST
        data, files = (request.POST, request.FILES) if sent else (None, None)
        super().__init__(data, files, initial={"site": sites[0] if len(sites) == 1 else None})
        self.fields["site"].queryset = sites  # type: ignore[attr-defined]

    def clean_file(self) -> reading.Listing:
        try:
            return reading.read(self.cleaned_data["file"].read(reading.MAX_BYTES + 1))
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


def import_sensors(request: HttpRequest) -> HttpResponse:
    rights = {NEW: sensor_admin().has_add_permission(request), CHANGED: sensor_admin().has_change_permission(request)}
    if not (allowed := [outcome for outcome, granted in rights.items() if granted]):
        raise PermissionDenied
    form, sites, signer = ListForm(request), managed_sites(request), signing.Signer(salt=f"list.{request.user.pk}")
    if form.is_valid():
        listing, default = form.cleaned_data["file"], form.cleaned_data["site"]
        rows, ignored = listing.rows, listing.ignored
        plan = planning.plan(rows, list(sites), default, allowed)
    elif "rows" in request.POST:
        try:
            site_key, sent = signer.unsign_object(request.POST["rows"])
        except signing.BadSignature:
            raise PermissionDenied from None
        rows, ignored, default = [reading.Row(*row) for row in sent], [], sites.filter(pk=site_key).first()
        with suppress(IntegrityError), transaction.atomic():  # another site may take an ID at this very moment
            # Imports into one site take turns, so that each is planned on what the last one left.
            locked = Site.objects.filter(pk__in=sites).order_by("pk").select_for_update(no_key=True)
            plan = planning.plan(rows, list(locked), default, allowed)
            if plan.fingerprint == request.POST.get("plan") and not plan.counts[WRONG]:
                return _carry_out(request, plan)
        plan = planning.plan(rows, list(sites), default, allowed)
        messages.warning(
            request, _("The sensors have changed since the preview, so nothing was done. Here is a new one.")
        )
    else:
        return admin_page(request, "import", _("Import sensors"), form=form, limits=reading)
    counts = plan.counts
    ready = not counts[WRONG] and counts[NEW] + counts[CHANGED] > 0
    steps = sorted(plan.steps, key=lambda step: not step.doubts)
    shown = {
        outcome: [step for step in steps if step.outcome == outcome][:SHOWN_ROWS] for outcome in (WRONG, CHANGED, NEW)
    }
    return admin_page(
        request,
        "preview",
        _("Preview of the import"),
        counts={outcome: counts[outcome] for outcome in (NEW, CHANGED, planning.UNCHANGED, WRONG)},
        steps=[(step, _differences(step)) for own in shown.values() for step in own],
        hidden=sum(counts[outcome] - len(own) for outcome, own in shown.items()),
        ignored=ignored,
        rows=signer.sign_object([default and default.pk, rows], compress=True) if ready else None,
        plan=plan.fingerprint,
    )


def export_sensors(request: HttpRequest, form: str) -> HttpResponse:
    if not (sensor_admin().has_view_permission(request) or sensor_admin().has_add_permission(request)):
        raise PermissionDenied
    sites = [site for site in managed_sites(request) if request.GET.get("site", site.slug) == site.slug]
    return download(Sensor.objects.filter(site__in=sites), form)


def download(sensors: QuerySet[Sensor], form: str) -> HttpResponse:
    write, media_type = writing.FORMATS[form]
    disposition = content_disposition_header(True, f"sensors.{form}")
    return HttpResponse(write(sensors), media_type, headers={"Content-Disposition": disposition})


def tokens_page(request: HttpRequest, tokens: list[tuple[Sensor, str]]) -> HttpResponse:
    """The tokens are in this answer only, and the browser makes the file from it."""
    origin = request.build_absolute_uri("/").removesuffix("/")
    text = writing.tokens_csv(tokens, origin).decode()
    return admin_page(request, "tokens", _("New tokens"), count=len(tokens), tokens=text)


def _carry_out(request: HttpRequest, plan: planning.Plan) -> HttpResponse:
    new, changed = planning.carry_out(plan)
    for sensors, action in (([sensor for sensor, _token in new], ADDITION), (changed, CHANGE)):
        LogEntry.objects.log_actions(str(request.user.pk), sensors, action, "From an imported list.")
    done = _("Sensors added: %(new)s. Sensors changed: %(changed)s.")
    messages.success(request, done % {"new": len(new), "changed": len(changed)})
    return tokens_page(request, new) if new else HttpResponseRedirect(reverse("admin:sensors_sensor_changelist"))


def _differences(step: planning.Step) -> list[tuple[str, Any, Any]]:
    """Each column that changes, with its value before and after."""
    before = step.before or {}
    return [] if step.errors else [(name, before.get(name), value) for name, value in step.changes.items()]
