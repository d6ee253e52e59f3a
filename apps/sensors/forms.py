from datetime import UTC, datetime
from typing import Any

from django import forms
from django.contrib.gis.geos import Point
from django.core.exceptions import ValidationError

from apps.sensors.models import THE_BEGINNING, Placement, Sensor, Site, timezone_names

_PLACEMENT = forms.fields_for_model(Placement, ["height_m", "calibration_db"])
CHANGED_BY_PLACING = {"latitude", "longitude", *_PLACEMENT}


class SiteForm(forms.ModelForm):
    timezone = forms.ChoiceField(
        label="Time zone", choices=lambda: [("", "---------"), *((name, name) for name in timezone_names())]
    )


class SensorForm(forms.ModelForm):
    """A sensor with its present placement. Changing that adds a placement, so the past stays where it was."""

    latitude = forms.FloatField(min_value=-90, max_value=90)
    longitude = forms.FloatField(min_value=-180, max_value=180)
    height_m = _PLACEMENT["height_m"]
    calibration_db = _PLACEMENT["calibration_db"]
    since = forms.DateTimeField(
        label="Changed on (UTC)",
        required=False,
        widget=forms.DateTimeInput(attrs={"type": "datetime-local"}),
        help_text="When it moved or was calibrated, if that was before now. Earlier data keeps its place and levels.",
    )
    correction = forms.BooleanField(
        label="This corrects a mistake", required=False, help_text="Change the present placement from its start."
    )

    class Meta:
        model = Sensor
        fields = ["slug", "name", "site", "state"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            now = self.instance.placement
            self.initial = {
                **self.initial,
                "latitude": now.position.y,
                "longitude": now.position.x,
                "height_m": now.height_m,
                "calibration_db": now.calibration_db,
            }

    def clean_site(self) -> Site:
        site: Site = self.cleaned_data["site"]
        if site.simulated:
            raise ValidationError("The demo town holds only its own simulated sensors. Make a site for real ones.")
        return site

    def clean_since(self) -> datetime | None:
        since = self.cleaned_data["since"]
        if since and self.instance.pk and not self.instance.placement.since <= since <= datetime.now(UTC):
            raise ValidationError("Give a time between the start of the present placement and now.")
        return since

    def save_placement(self) -> None:
        """Call this once the sensor is saved."""
        sensor, data = self.instance, self.cleaned_data
        if not sensor.placements.exists():
            since = THE_BEGINNING
        elif CHANGED_BY_PLACING.isdisjoint(self.changed_data):
            return
        else:
            since = sensor.placement.since if data["correction"] else data["since"] or datetime.now(UTC)
        position = Point(data["longitude"], data["latitude"], srid=4326)
        sensor.place(since, position=position, height_m=data["height_m"], calibration_db=data["calibration_db"])
