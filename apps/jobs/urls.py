from django.urls import path

from apps.jobs import views

urlpatterns = [
    path("api/v1/jobs/<uuid:id>", views.JobView.as_view(), name="job"),
    path("api/v1/jobs/<uuid:id>/files/<int:number>", views.DownloadView.as_view()),
    path("api/v1/jobs/<uuid:id>/files/<int:number>/<int:part>", views.PartView.as_view()),
]
