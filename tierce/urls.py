from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from apps.ingest.views import FramesView
from apps.listening.views import SceneView, TypicalView
from apps.maps import views as maps
from apps.sensors.api import unknown_path
from apps.soundscape.views import EventsView, SeriesView, SummaryView
from tierce.health import healthz

admin.site.site_header = admin.site.site_title = "Tierce"
admin.site.index_title = "Administration"

urlpatterns = [
    path("", maps.front_page, name="front"),
    path("sites/<slug:slug>/", maps.site_page, name="site"),
    path("sign-in/", LoginView.as_view(template_name="sign_in.html"), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("admin/", admin.site.urls),
    path("healthz", healthz),
    path("api/v1/sensors/<slug:id>/frames", FramesView.as_view(), name="frames"),
    path("api/v1/sensors/<slug:id>/summary", SummaryView.as_view()),
    path("api/v1/sensors/<slug:id>/series", SeriesView.as_view()),
    path("api/v1/sensors/<slug:id>/events", EventsView.as_view()),
    path("api/v1/sensors/<slug:id>/scene", SceneView.as_view()),
    path("api/v1/sensors/<slug:id>/typical", TypicalView.as_view()),
    path("api/v1/sites/<slug:slug>/sensors.geojson", maps.SensorsGeoJsonView.as_view(), name="geojson"),
    path("api/v1/sites/<slug:slug>/basemap.geojson", maps.BaseMapView.as_view(), name="basemap"),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(url_name="schema")),
    re_path(r"^api/v1/", unknown_path),
]
