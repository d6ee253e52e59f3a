from django.apps import AppConfig


class MapsConfig(AppConfig):
    name = "apps.maps"

    def ready(self) -> None:
        from apps.maps import live  # noqa: F401
