from datetime import datetime
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.ingest.files.options import parse_zone
from ml.errors import InputError

FROM_THE_FILE = ("", _("As the file says"))


class AnswersForm(forms.Form):
    """What a file may leave open. Its cleaned data is JSON, for a job."""

    weighting = forms.ChoiceField(
        label=_("Weighting of the levels"),
        required=False,
        choices=[FROM_THE_FILE, ("Z", _("Unweighted (Z)")), ("A", _("A-weighted"))],
    )
    date_order = forms.ChoiceField(
        label=_("Order of dates"),
        required=False,
        choices=[FROM_THE_FILE, ("dmy", _("Day first")), ("mdy", _("Month first"))],
    )
    zone = forms.CharField(
        label=_("Time zone of the meter's clock"),
        required=False,
        max_length=64,
        widget=forms.TextInput(attrs={"list": "zones"}),
    )
    stamps = forms.ChoiceField(
        label=_("Each time marks"),
        required=False,
        choices=[("", _("The start of its frame")), ("end", _("The end of its frame"))],
    )
    only = forms.CharField(label=_("Part to import"), required=False, strip=False, widget=forms.Select)
    start = forms.CharField(
        label=_("Start of the recording"),
        required=False,
        widget=forms.TextInput(attrs={"type": "datetime-local", "step": 1}),
    )

    def clean_zone(self) -> str:
        try:
            return parse_zone(name).key if (name := self.cleaned_data["zone"]) else ""
        except InputError:
            raise forms.ValidationError(_("Give a time zone such as Europe/Paris, or UTC+1.")) from None

    def clean_start(self) -> str:
        try:
            return datetime.fromisoformat(text).isoformat() if (text := self.cleaned_data["start"]) else ""
        except ValueError:
            raise forms.ValidationError(_("Give the start as a date and a time.")) from None

    def answers(self) -> dict[str, Any]:
        if not self.is_valid():
            raise InputError(" ".join(str(problem) for problems in self.errors.values() for problem in problems))
        return {name: value for name, value in self.cleaned_data.items() if value}
