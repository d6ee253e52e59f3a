from django.urls import path

from apps.soundscape import charts, views

VIEWS = {
    "summary": views.SummaryView,
    "series": views.SeriesView,
    "events": views.EventsView,
    "history": charts.HistoryView,
    "week": charts.WeekView,
    "usual": charts.UsualView,
    "spectrum": charts.SpectrumView,
    "exclusions": charts.ExclusionsView,
}
urlpatterns = [path(f"api/v1/sensors/<slug:id>/{name}", view.as_view()) for name, view in VIEWS.items()]
