from typing import Any

from django import forms
from django.utils import timezone
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext_lazy as _

from apps.alerts.models import Rule, Trouble, every_day, every_trouble
from apps.soundscape import named
from apps.soundscape.indicators import REPORTED_SOURCES, SOURCE_LABELS

CONDITION = {"enabled", "kind", "source", "limit_db", "margin_db", "minutes", "weekdays", "start", "end", "sensors"}


class RuleForm(forms.ModelForm):
    source = forms.ChoiceField(
        label=_("Source"),
        required=False,
        choices=[("", "---------"), *((source, SOURCE_LABELS[source]) for source in REPORTED_SOURCES)],
    )
    troubles = forms.MultipleChoiceField(
        label=_("Troubles"),
        initial=every_trouble,
        required=False,
        choices=Trouble.Kind.choices,
        widget=forms.CheckboxSelectMultiple,
    )
    weekdays = forms.TypedMultipleChoiceField(
        label=_("Days"),
        initial=every_day,
        coerce=int,
        choices=list(WEEKDAYS.items()),
        widget=forms.CheckboxSelectMultiple,
    )

    class Meta:
        widgets = {
            "start": forms.TimeInput({"type": "time"}, "%H:%M"),
            "end": forms.TimeInput({"type": "time"}, "%H:%M"),
            "emails": forms.Textarea({"rows": 3}),
        }
        help_texts = {"sensors": _("Leave it empty for all of the site's sensors, those added later too.")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        sites = self.fields["site"].queryset if "site" in self.fields else [self.instance.site]  # type: ignore[attr-defined]
        names = {site.pk: site.name for site in sites}
        self.named = named.of_sites(names)
        own = [(key, f"{source.name} ({names[source.site_id]})") for key, source in self.named.items()]
        if own and isinstance(field := self.fields.get("source"), forms.ChoiceField):
            field.choices = [*field.choices, (_("Named sounds"), own)]  # type: ignore[misc]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        kind = data.get("kind")
        needed = {"level": "limit_db", "average": "limit_db", "source": "source", "trouble": "troubles"}.get(kind or "")
        if needed in data and data[needed] in (None, "", []):
            self.add_error(needed, _("This kind of rule needs it."))
        if kind == Rule.Kind.AVERAGE and data.get("minutes", 1) % 1:
            self.add_error("minutes", _("An LAeq is taken over whole minutes."))
        if data.get("emails") == data.get("webhook_url") == "":
            self.add_error("emails", _("Give an email address or a webhook."))
        site_id = data["site"].pk if "site" in data else self.instance.site_id
        if strangers := [sensor.slug for sensor in data.get("sensors", ()) if site_id and sensor.site_id != site_id]:
            self.add_error("sensors", _("These are in another site: %(ids)s.") % {"ids": ", ".join(strangers[:10])})
        if site_id and (source := self.named.get(data.get("source", ""))) and source.site_id != site_id:
            self.add_error("source", _("This sound was named in another site."))
        return data

    def save(self, commit: bool = True) -> Rule:
        self.instance.all_sensors = not self.cleaned_data["sensors"]
        if self.instance.pk and not CONDITION.isdisjoint(self.changed_data):
            # What was counted against the old condition says nothing of the new one.
            self.instance.since = timezone.now()
            Rule.objects.select_for_update(no_key=True).get(pk=self.instance.pk)  # waits for a check in progress
            self.instance.watches.update(doses=b"")
        return super().save(commit)
