"""Who may import to a sensor, and undo that."""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import QuerySet

from apps.sensors.models import Sensor, Site


def sensors_for(user: User | AnonymousUser | None, action: str) -> QuerySet[Sensor]:
    """`action` is `add` or `delete`. The demo town holds only simulated data, so it takes no files."""
    if user is None or not user.is_staff or not user.has_perm(f"uploads.{action}_import"):
        return Sensor.objects.none()
    return Sensor.objects.filter(site__in=Site.objects.of_member(user), site__simulated=False).select_related("site")
