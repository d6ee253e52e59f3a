from django.urls import path

from apps.streets.views import BaseMapView

urlpatterns = [path("api/v1/sites/<slug:slug>/basemap.geojson", BaseMapView.as_view(), name="basemap")]
