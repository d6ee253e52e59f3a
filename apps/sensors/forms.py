from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.contrib.gis.geos import Point
from django.core.exceptions import ValidationError
from django.db.models.signals import post_save
from django.utils.translation import gettext_lazy as _

from apps.sensors.models import THE_BEGINNING, Placement, Sensor, Site, timezone_names

_PLACEMENT = forms.fields_for_model(Placement, ["height_m", "calibration_db"])
CHANGED_BY_PLACING = {"latitude", "longitude", *_PLACEMENT}
NOT_IN_THE_DEMO = _("The demo town holds only its own simulated sensors. Make a site for real ones.")


class SiteForm(forms.ModelForm):
    timezone = forms.ChoiceField(
        label=_("Time zone"), choices=lambda: [("", "---------"), *((name, name) for name in timezone_names())]
    )


class UsernamesField(forms.CharField):
    """Accounts by their typed names, since a list to choose from would show those of every other site."""

    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(sorted(user.username for user in value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[User]:
        names = set(super().clean(value).replace(",", " ").split())
        users = list(User.objects.filter(username__in=names))
        if unknown := sorted(names - {user.username for user in users}):
            raise ValidationError(
                _("There is no user %(name)s. An administrator can make one."), params={"name": unknown[0]}
            )
        return users

    def has_changed(self, initial: Any, data: Any) -> bool:
        return {user.username for user in initial or ()} != set((data or "").replace(",", " ").split())


class StaffSiteForm(SiteForm):
    members = UsernamesField(
        label=_("Members"),
        required=False,
        help_text=_("User names, one a line. They see the site while it is private; those on the staff manage it."),
    )
    guests = UsernamesField(
        label=_("Guests"),
        required=False,
        help_text=_("User names, one a line. They see what members see, and manage nothing."),
    )


def save_sensors(sensors: Sequence[Sensor], fields: list[str]) -> None:
    """As `save(update_fields=fields)` on each, receivers included, in a few statements."""
    Sensor.objects.bulk_create(sensors, 5000, update_conflicts=True, update_fields=fields, unique_fields=["id"])
    for sensor in sensors:
        post_save.send(
            Sensor, instance=sensor, created=False, update_fields=frozenset(fields), raw=False, using="default"
        )


class SensorForm(forms.ModelForm):
    """A sensor with its present placement. Changing that adds a placement, so the past stays where it was."""

    latitude = forms.FloatField(label=_("Latitude"), min_value=-90, max_value=90)
    longitude = forms.FloatField(label=_("Longitude"), min_value=-180, max_value=180)
    height_m = _PLACEMENT["height_m"]
    calibration_db = _PLACEMENT["calibration_db"]
    since = forms.DateTimeField(
        label=_("Changed on (UTC)"),
        required=False,
        widget=forms.DateTimeInput(attrs={"type": "datetime-local"}),
        help_text=_(
            "When it moved or was calibrated, if that was before now. Earlier data keeps its place and levels."
        ),
    )
    correction = forms.BooleanField(
        label=_("This corrects a mistake"), required=False, help_text=_("Change the present placement from its start.")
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
            raise ValidationError(NOT_IN_THE_DEMO)
        return site

    def clean_since(self) -> datetime | None:
        since = self.cleaned_data["since"]
        if since and self.instance.pk and not self.instance.placement.since <= since <= datetime.now(UTC):
            raise ValidationError(_("Give a time between the start of the present placement and now."))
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
