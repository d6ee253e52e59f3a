from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.views.generic import RedirectView

from apps.uploads.models import Import


@admin.register(Import)
class ImportAdmin(admin.ModelAdmin):
    """Only the entry in the admin's menu, which leads to the upload page."""

    def get_urls(self) -> list[URLPattern]:
        page = self.admin_site.admin_view(RedirectView.as_view(pattern_name="upload"))
        return [path("", page, name="uploads_import_changelist"), path("add/", page, name="uploads_import_add")]

    def has_view_permission(self, request: HttpRequest, record: Import | None = None) -> bool:
        return self.has_module_permission(request)
