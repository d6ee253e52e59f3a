from django.urls import path

from apps.listening.views import SceneView, TypicalView

urlpatterns = [
    path("api/v1/sensors/<slug:id>/scene", SceneView.as_view()),
    path("api/v1/sensors/<slug:id>/typical", TypicalView.as_view()),
]
