"""What a comparison, a report and an export are asked with. Pages and the API read their addresses through these."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from apps.sensors.models import Sensor
from apps.sensors.stamps import YEARS
from ml.errors import InputError
from ml.indicators.clock import When

PERIODS = [("", _("All hours")), ("day", _("Day")), ("evening", _("Evening")), ("night", _("Night"))]
DAYS = [("", _("All days")), ("weekdays", _("Weekdays")), ("weekends", _("Weekends"))]
UNKNOWN = {"invalid_choice": _("There is no sensor %(value)s in this site, or it is private.")}


def one_sensor(**options: Any) -> "forms.ModelChoiceField[Sensor]":
    return forms.ModelChoiceField(Sensor.objects.none(), to_field_name="slug", error_messages=UNKNOWN, **options)


class SensorsField(forms.ModelMultipleChoiceField):
    """Its name can be repeated in an address, or hold IDs with commas between."""

    def __init__(self, **options: Any) -> None:
        super().__init__(Sensor.objects.none(), to_field_name="slug", error_messages=UNKNOWN, required=False, **options)

    def clean(self, value: Any) -> Any:
        return super().clean([slug for text in value or () for slug in text.split(",") if slug])


class DateField(forms.DateField):
    def validate(self, value: Any) -> None:
        super().validate(value)
        if value and value.year not in YEARS[1:-1]:
            raise forms.ValidationError(_("The year must be from %(first)d to %(last)d."), params=self.YEARS)

    YEARS = {"first": YEARS[1], "last": YEARS[-2]}


class Question(forms.Form):
    """Its fields of sensors know only of `sensors`, which are those that the asker may see."""

    def __init__(self, query: Any, sensors: QuerySet[Sensor]) -> None:
        super().__init__(query)
        self.sensors = sensors.select_related("site").prefetch_related("placements")
        for field in self.fields.values():
            if isinstance(field, forms.ModelChoiceField):
                field.queryset = self.sensors

    def checked(self) -> dict[str, Any]:
        """What was asked, with each field's `initial` for what was not."""
        if not self.is_valid():
            raise InputError(" ".join(f"`{name}`: {' '.join(map(str, texts))}" for name, texts in self.errors.items()))
        return {name: self.fields[name].initial if v is None else v for name, v in self.cleaned_data.items()}


class WhenQuestion(Question):
    period = forms.ChoiceField(label=_("Hours"), choices=PERIODS, required=False)
    days = forms.ChoiceField(label=_("Days"), choices=DAYS, required=False)

    @property
    def when(self) -> When:
        return When(self.cleaned_data["period"] or None, self.cleaned_data["days"] or None)
