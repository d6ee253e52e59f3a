from django.contrib import admin
from django.urls import path

from apps.uploads import views

for_staff = admin.site.admin_view

urlpatterns = [
    path("admin/upload/", for_staff(views.page), name="upload"),
    path("admin/upload/jobs", for_staff(views.start), name="upload-start"),
    path("admin/upload/jobs/<uuid:id>", for_staff(views.again)),
    path("admin/upload/imports", for_staff(views.imports)),
    path("admin/upload/imports/<int:id>/undo", for_staff(views.undo)),
]
