from django.urls import path

from apps.dashboard import exclusions, views

urlpatterns = [
    path("sensors/<slug:id>/", views.sensor_page, name="sensor"),
    path("sensors/<slug:id>/status/", views.StatusView.as_view()),
    path("sensors/<slug:id>/exclusions/", exclusions.ExcludeView.as_view()),
    path("sensors/<slug:id>/exclusions/<int:pk>/lift/", exclusions.LiftView.as_view()),
]
