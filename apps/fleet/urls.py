from django.contrib import admin
from django.urls import path, re_path

from apps.fleet.lists.views import export_sensors, import_sensors
from apps.fleet.views import accept_spectrum, fleet

staff = admin.site.admin_view
urlpatterns = [
    path("admin/fleet/", staff(fleet), name="fleet"),
    path("admin/fleet/<int:pk>/normal/", staff(accept_spectrum), name="accept-spectrum"),
    path("admin/fleet/import/", staff(import_sensors), name="import-sensors"),
    re_path(r"^admin/fleet/sensors\.(?P<form>csv|geojson)$", staff(export_sensors), name="export-sensors"),
]
