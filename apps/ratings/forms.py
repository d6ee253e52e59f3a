from typing import Any
from uuid import uuid4

from django import forms
from django.core import signing
from django.utils.translation import gettext_lazy as _

from apps.ratings import moments
from apps.ratings.scales import IMPRESSIONS, KEYS, PRESENCES, TOP
from apps.sensors.models import Sensor

BROKEN = _("This form is damaged. Open it again from its link.")
POINTS = [str(point) for point in range(TOP + 1)]


class RatingForm(forms.Form):
    """About the place where the visitor stands."""

    ticket = forms.UUIDField(
        widget=forms.HiddenInput, initial=uuid4, error_messages=dict.fromkeys(("required", "invalid"), BROKEN)
    )
    opened = forms.IntegerField(
        widget=forms.HiddenInput, initial=moments.this_minute, required=False, error_messages={"invalid": BROKEN}
    )

    def __init__(self, sensor: Sensor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sensor = sensor
        for key in KEYS:
            self.fields[key] = forms.TypedChoiceField(
                choices=[(point, point) for point in POINTS],
                coerce=int,
                empty_value=None,
                required=False,
                error_messages={"invalid_choice": _("Each answer is a whole number from 0 to 10.")},
            )

    def clean(self) -> None:
        if not self.errors and all(self.cleaned_data[key] is None for key in KEYS):
            raise forms.ValidationError(_("Answer on at least one scale."))

    def period(self) -> tuple[int, int]:
        return moments.present()

    def is_stale(self) -> bool:
        """Whether it was opened so long ago that its answers may be about another sound than the present one."""
        opened_s = self.cleaned_data["opened"]
        return opened_s is not None and moments.this_minute() - opened_s > moments.STALE_S

    def renewed(self) -> "RatingForm":
        return RatingForm(self.sensor, dict(self.data.items()) | {"opened": moments.this_minute()})

    def problems(self) -> list[str]:
        return list(dict.fromkeys(str(message) for messages in self.errors.values() for message in messages))

    def groups(self) -> list[tuple[Any, list[tuple[Any, str]]]]:
        """Each question, with its scales and what is chosen on them."""
        questions = ((_("What is the sound like?"), IMPRESSIONS), (_("How much of the time do you hear…"), PRESENCES))
        return [(text, [(scale, self[scale.key].value() or "") for scale in scales]) for text, scales in questions]


class SceneForm(RatingForm):
    """About a scene. Its start is signed, so that only the scenes that were offered get ratings."""

    scene = forms.CharField(widget=forms.HiddenInput, error_messages={"required": BROKEN})

    def __init__(self, sensor: Sensor, data: Any = None) -> None:
        super().__init__(sensor, data)
        signer = signing.Signer(salt=f"scene of {sensor.pk}")
        if data is None:
            self.start_s = moments.draw_scene(sensor)
            self.initial = {"scene": signer.sign(str(self.start_s)) if self.start_s else ""}
            return
        try:
            self.start_s = int(signer.unsign(data.get("scene", "")))
        except signing.BadSignature:
            self.start_s = None

    def clean_scene(self) -> None:
        if self.start_s is None:
            raise forms.ValidationError(BROKEN)

    def period(self) -> tuple[int, int]:
        assert self.start_s is not None
        return self.start_s, self.start_s + moments.SCENE_S

    def is_stale(self) -> bool:
        return False
