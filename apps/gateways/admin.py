from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.timesince import timesince
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.gateways.models import Broker, Device
from apps.sensors.models import Sensor, Site


class BrokerForm(forms.ModelForm):
    password = forms.CharField(
        label=_("Password"),
        required=False,
        strip=False,
        max_length=1000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("It is never shown. Leave it empty to keep the present one."),
    )

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean() or {}
        if "private_allowed" not in self.fields and {"host", "port"} & set(self.changed_data):
            self.instance.private_allowed = False
        if not cleaned.get("password") and cleaned.get("username") and self.instance.password:
            # Otherwise the password could be read, by pointing it at a broker of one's own.
            # A browser changes a certificate's line ends.
            other_authority = cleaned.get("authority", "").split() != self.instance.authority.split()
            if other_authority or {"host", "port", "tls"} & set(self.changed_data):
                self.add_error("password", gettext("Type the password again, since it would go somewhere else."))
            else:
                cleaned["password"] = self.instance.password
        return cleaned


class DeviceInline(admin.TabularInline):
    model = Device
    extra = 0

    def get_formset(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        formset: Any = super().get_formset(request, obj, **kwargs)
        formset.form.base_fields["sensor"].queryset = Sensor.objects.filter(site=obj.site_id)
        return formset

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True  # to whoever sees its broker

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("gateways.change_broker")

    has_add_permission = has_delete_permission = has_change_permission


@admin.register(Broker)
class BrokerAdmin(admin.ModelAdmin):
    form = BrokerForm
    list_display = ["address", "site", "topic", "status", "last_message", "refusals"]
    list_select_related = ["site"]
    REPORT = ["status", "last_error", "last_message", "messages", "refusals", "last_refusal", "client_id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Broker]:
        return Broker.objects.filter(site__in=Site.objects.of_member(request.user))

    def get_fieldsets(self, request: HttpRequest, broker: Broker | None = None) -> Any:
        # To those who may only look, the admin would print the password as text.
        secret = ["password"] if broker is None or self.has_change_permission(request, broker) else []
        return [
            *([(_("State"), {"fields": self.REPORT})] if broker else []),
            (_("Broker"), {"fields": ["site", "enabled", "host", "port", "private_allowed", "topic"]}),
            (_("Security"), {"fields": ["username", *secret, "tls", "authority"]}),
        ]

    def get_readonly_fields(self, request: HttpRequest, broker: Broker | None = None) -> list[str]:
        return (["site", *self.REPORT] if broker else []) + ["private_allowed"] * (not request.user.is_superuser)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return super().get_changeform_initial_data(request) | {"private_allowed": request.user.is_superuser}

    def get_inlines(self, request: HttpRequest, broker: Broker | None = None) -> list[Any]:
        return [DeviceInline] if broker else []

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        sites = Site.objects.of_member(request.user).filter(simulated=False)
        return super().formfield_for_foreignkey(db_field, request, queryset=sites)

    def save_model(self, request: HttpRequest, broker: Broker, form: Any, change: bool) -> None:
        # The subscriber writes the other fields.
        broker.save(update_fields={*form.fields, "private_allowed"} if change else None)

    @admin.display(description=_("address"), ordering="host")
    def address(self, broker: Broker) -> str:
        return str(broker)

    @admin.display(description=_("state"))
    def status(self, broker: Broker) -> str:
        label = str(broker.state.label)
        return f"{label}. {broker.error}" if broker.state == Broker.State.FAILING else label

    @admin.display(description=_("last error"))
    def last_error(self, broker: Broker) -> str:
        return f"{_ago(broker.error_at)}. {broker.error}" if broker.error else _ago(None)

    @admin.display(description=_("last message"), ordering="message_at")
    def last_message(self, broker: Broker) -> str:
        return _ago(broker.message_at)

    @admin.display(description=_("last refusal"))
    def last_refusal(self, broker: Broker) -> str:
        return f"{_ago(broker.refusal_at)}. {broker.refusal}" if broker.refusal else _ago(None)


def _ago(moment: datetime | None) -> str:
    if moment is None:
        return gettext("Never")
    if (datetime.now(moment.tzinfo) - moment).total_seconds() < 60:
        return gettext("Under a minute ago")
    return gettext("%(length)s ago") % {"length": timesince(moment)}
