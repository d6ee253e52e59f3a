from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path, re_path
from django.views.i18n import set_language
from drf_spectacular.views import SpectacularSwaggerSplitView

from apps.ingest.views import FramesView
from apps.maps.api import ColumnsView, SensorsGeoJsonView
from apps.sensors.api import unknown_path
from tierce.health import healthz
from tierce.metrics import metrics
from tierce.schema import SchemaView

admin.site.site_header = admin.site.site_title = "Tierce"
admin.site.index_title = "Administration"

APPS = (
    "jobs",
    "soundscape",
    "maps",
    "listening",
    "streets",
    "storage",
    "alerts",
    "dashboard",
    "reports",
    "uploads",
    "gateways",
    "fleet",
    "discovery",
    "ratings",
)

urlpatterns = [
    *(path("", include(f"apps.{name}.urls")) for name in APPS),
    path("language/", set_language, name="set_language"),
    path("sign-in/", LoginView.as_view(template_name="sign_in.html"), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("admin/", admin.site.urls),
    path("healthz", healthz),
    path("metrics", metrics),
    path("api/v1/sensors/<slug:id>/frames", FramesView.as_view(), name="frames"),
    path("api/v1/sites/<slug:slug>/sensors.geojson", SensorsGeoJsonView.as_view(), name="geojson"),
    path("api/v1/sites/<slug:slug>/columns", ColumnsView.as_view(), name="columns"),
    path("api/schema/", SchemaView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(url_name="schema", template_name="api_docs.html")),
    re_path(r"^api/v1/", unknown_path),
]
