from django.urls import path

from apps.discovery import api, views

urlpatterns = [
    path("sensors/<slug:id>/recurring/", views.recurring_page, name="recurring"),
    path("sensors/<slug:id>/recurring/run/", views.RunView.as_view()),
    path("sensors/<slug:id>/recurring/sources/", views.SourcesView.as_view()),
    path("sensors/<slug:id>/recurring/sources/<int:pk>/", views.SourceView.as_view()),
    path("sensors/<slug:id>/fingerprints/", views.IndexView.as_view()),
    path("api/v1/sensors/<slug:id>/recurring", api.RecurringView.as_view()),
    path("api/v1/sensors/<slug:id>/recurring/<int:component>/preview", api.PreviewView.as_view()),
    path("api/v1/sensors/<slug:id>/parts", api.PartsView.as_view()),
    path("api/v1/sensors/<slug:id>/named", api.NamedView.as_view()),
    path("api/v1/sensors/<slug:id>/occurrences", api.OccurrencesView.as_view()),
]
