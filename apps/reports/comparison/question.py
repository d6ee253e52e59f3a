from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.reports.forms import DateField, SensorsField, WhenQuestion, one_sensor

MAX_WEEKS, MAX_CONTROLS = 13, 12
CONTROLS = [("suggested", _("Suggested")), ("chosen", _("My choice")), ("none", _("None"))]


def _weeks(label: Any) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=1, max_value=MAX_WEEKS, initial=4, required=False)


class ComparisonQuestion(WhenQuestion):
    sensor = one_sensor(label=_("Sensor"))
    date = DateField(label=_("First day of the change"), input_formats=["%Y-%m-%d"])
    weeks_before = _weeks(_("Weeks before"))
    weeks_after = _weeks(_("Weeks after"))
    skip_days = forms.IntegerField(label=_("Days to skip"), min_value=0, max_value=730, initial=0, required=False)
    controls = forms.ChoiceField(label=_("Control sensors"), choices=CONTROLS, required=False)
    control = SensorsField(label=_("Control sensors"))

    def clean(self) -> dict[str, Any]:
        asked = self.cleaned_data
        chosen = list(asked.get("control", []))
        asked["controls"] = asked.get("controls") or ("chosen" if chosen else "suggested")
        if asked["controls"] != "chosen":
            asked["control"] = []
        elif "control" in asked:
            if asked.get("sensor") in chosen:
                self.add_error("control", _("A sensor cannot be its own control."))
            elif not 1 <= len(chosen) <= MAX_CONTROLS:
                self.add_error("control", _("Choose from 1 to %(count)d control sensors.") % {"count": MAX_CONTROLS})
        return asked
