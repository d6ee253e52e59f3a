"""What a site's staff do from a sensor's pages."""

from django.contrib.auth.models import AnonymousUser, User
from django.utils.translation import gettext as _
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import PermissionDenied
from rest_framework.parsers import JSONParser
from rest_framework.views import APIView

from apps.sensors import api
from apps.sensors.models import Sensor, Site


def may_manage(user: User | AnonymousUser, permission: str, site: Site) -> bool:
    """Staff rights hold only in the sites of which the user is a member."""
    return user.is_staff and user.has_perm(permission) and Site.objects.of_member(user).filter(pk=site.pk).exists()


class StaffView(APIView):
    authentication_classes = [SessionAuthentication]  # which checks the CSRF token; an API key only reads
    parser_classes = [JSONParser]
    schema = None

    def sensor(self, slug: str, permission: str) -> Sensor:
        sensor = api.visible_sensor(self.request, slug)
        if not may_manage(self.request.user, permission, sensor.site):
            raise PermissionDenied(_("Only this site's staff, with the permission for it, may do this."))
        return sensor
