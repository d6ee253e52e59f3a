from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class MapsConfig(AppConfig):
    name = "apps.maps"
    verbose_name = _("Maps")

    def ready(self) -> None:
        from apps.maps import live  # noqa: F401
