from django.apps import AppConfig


class DiscoveryConfig(AppConfig):
    name = "apps.discovery"

    def ready(self) -> None:
        from apps.discovery import hooks  # noqa: F401
