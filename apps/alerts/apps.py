from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class AlertsConfig(AppConfig):
    name = "apps.alerts"
    verbose_name = _("Alerts")

    def ready(self) -> None:
        from apps.alerts.troubles import note_refusal
        from apps.ingest.models import clock_refused

        clock_refused.connect(note_refusal)
