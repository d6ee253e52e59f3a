from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SoundscapeConfig(AppConfig):
    name = "apps.soundscape"
    verbose_name = _("Soundscape")

    def ready(self) -> None:
        from apps.soundscape import receivers  # noqa: F401
