"""The admin's action that analyses a period again."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import floatformat
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from apps.sensors.admin import SensorAdmin
from apps.sensors.models import Sensor
from apps.soundscape.analysis import reanalyse


class PeriodForm(forms.Form):
    start = forms.DateTimeField(
        label=_("From (UTC)"), required=False, widget=forms.DateTimeInput({"type": "datetime-local"})
    )
    end = forms.DateTimeField(
        label=_("To (UTC)"), required=False, widget=forms.DateTimeInput({"type": "datetime-local"})
    )

    def clean(self) -> dict[str, Any]:
        start, end = self.cleaned_data.get("start"), self.cleaned_data.get("end")
        if start and end and end <= start:
            raise forms.ValidationError(_("The end must be after the start."))
        return self.cleaned_data


@admin.action(description=_("Analyse the selected sensors again"), permissions=["change"])
def analyse_again(page: admin.ModelAdmin, request: HttpRequest, sensors: QuerySet[Sensor]) -> HttpResponse | None:
    form = PeriodForm(request.POST if "confirmed" in request.POST else None)
    if not form.is_valid():
        context = {
            "title": _("Analyse again"),
            "opts": page.opts,
            "form": form,
            "sensors": sensors,
            "selected": request.POST.getlist("_selected_action"),
        }
        return TemplateResponse(request, "admin/analyse_again.html", page.admin_site.each_context(request) | context)
    start_s, end_s = (
        int(bound.timestamp()) if bound else None for bound in map(form.cleaned_data.get, ("start", "end"))
    )
    queued_s = sum(reanalyse(sensor, start_s, end_s) for sensor in sensors)
    page.message_user(
        request,
        _("%(hours)s hours of frames will be analysed again, behind live data.")
        % {"hours": floatformat(queued_s / 3600, 1)},
    )
    return None


SensorAdmin.actions = [*SensorAdmin.actions, analyse_again]  # type: ignore[list-item]
