from django.apps import AppConfig


class SoundscapeConfig(AppConfig):
    name = "apps.soundscape"

    def ready(self) -> None:
        from apps.soundscape import receivers  # noqa: F401
