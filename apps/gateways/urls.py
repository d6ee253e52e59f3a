from django.urls import path

from apps.gateways import views

# A DNMS has little room for a path, and /write is where it already looks for InfluxDB.
urlpatterns = [
    path("dnms", views.DnmsView.as_view(), name="dnms"),
    path("write", views.InfluxView.as_view(), name="influx"),
    path("api/v1/sensors/<slug:id>/rail4earth", views.Rail4EarthView.as_view(), name="rail4earth"),
]
