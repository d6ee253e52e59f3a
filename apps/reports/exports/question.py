import re
from datetime import tzinfo

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.reports.forms import SensorsField, WhenQuestion
from apps.sensors.stamps import parse_stamp

STEPS = {
    "1": _("Each second"),
    "10": _("10 seconds"),
    "60": _("Each minute"),
    "900": _("15 minutes"),
    "hour": _("Each hour"),
    "day": _("Each day"),
    "month": _("Each month"),
    "whole": _("The whole period"),
}
MAX_STEP_S = 86_400


class ExportQuestion(WhenQuestion):
    start = forms.CharField(required=False)
    end = forms.CharField(required=False)
    step = forms.CharField(label=_("One row for"), required=False)
    sensor = SensorsField(label=_("Sensors"))
    bands = forms.TypedChoiceField(
        choices=[(text, text) for text in ("true", "1", "false", "0")],
        coerce=lambda text: text in ("true", "1"),
        required=False,
        error_messages={"invalid_choice": "It must be true or false."},
    )

    def clean_step(self) -> int | str:
        step = self.cleaned_data["step"] or "hour"
        if re.fullmatch(r"[1-9][0-9]{0,4}", step) and int(step) <= MAX_STEP_S:
            return int(step)
        if step not in STEPS:
            raise forms.ValidationError(f"It must be hour, day, month, whole, or seconds from 1 to {MAX_STEP_S}.")
        return step

    def bound_s(self, name: str, zone: tzinfo) -> float | None:
        """A date alone is the midnight that starts it, in the site's zone."""
        text = self.cleaned_data[name]
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return parse_stamp(f"{text}T00:00Z", name).replace(tzinfo=zone).timestamp()
        return parse_stamp(text, name).timestamp() if text else None
