from django.urls import path

from apps.streets import views

SITE = "api/v1/sites/<slug:slug>"

urlpatterns = [
    path(f"{SITE}/basemap.geojson", views.BaseMapView.as_view(), name="basemap"),
    path(f"{SITE}/streets", views.StreetsView.as_view(), name="streets"),
    path(f"{SITE}/estimate", views.EstimateView.as_view(), name="estimate"),
    path(f"{SITE}/estimate.geojson", views.EstimateGeoJsonView.as_view(), name="estimate-geojson"),
    path(f"{SITE}/estimate.gpkg", views.EstimateGeoPackageView.as_view(), name="estimate-gpkg"),
]
