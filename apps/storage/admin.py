"""Retention rules. None is saved before its author has seen what it would take."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.sensors.admin import managed_sites
from apps.storage.models import Retention
from apps.storage.thinning import preview


class _NotConfirmedError(Exception):
    pass


@admin.register(Retention)
class RetentionAdmin(admin.ModelAdmin):
    list_display = ["site", "seconds_after_days", "summaries_after_days"]
    list_select_related = ["site"]
    empty_value_display = gettext_lazy("Never")
    fieldsets = [
        (
            None,
            {
                "fields": ["site", "seconds_after_days", "summaries_after_days"],
                "description": gettext_lazy(
                    "A site with no rule keeps every frame. You will see what would go before the rule is saved."
                ),
            },
        )
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Retention]:
        return Retention.objects.filter(site__in=managed_sites(request))

    def get_readonly_fields(self, request: HttpRequest, rule: Retention | None = None) -> list[str]:
        return ["site"] if rule else []

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        sites = managed_sites(request).filter(simulated=False, retention=None)
        return super().formfield_for_foreignkey(db_field, request, queryset=sites)

    def save_model(self, request: HttpRequest, rule: Retention, form: Any, change: bool) -> None:
        if (rule.seconds_after_days or rule.summaries_after_days) and "confirmed" not in request.POST:
            raise _NotConfirmedError(rule)
        super().save_model(request, rule, form, change)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except _NotConfirmedError as unconfirmed:
            (rule,) = unconfirmed.args
        context = {
            "title": _("What would go from %(site)s") % {"site": rule.site},
            "opts": self.opts,
            "rule": rule,
            "thinned": preview(rule, drop=False),
            "dropped": preview(rule, drop=True),
            "fields": [(name, value) for name, value in request.POST.items() if name != "csrfmiddlewaretoken"],
        }
        return TemplateResponse(request, "admin/storage/confirm.html", self.admin_site.each_context(request) | context)
