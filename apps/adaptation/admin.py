"""Adapted models in the admin. Whoever may change a site may adapt its model, accept that, and roll it back."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.adaptation import verdicts
from apps.adaptation.making import adapt_site
from apps.jobs.models import Job
from apps.sensors.admin import SiteAdmin, managed_sites
from apps.sensors.models import Site
from apps.soundscape.judges import models_of
from apps.soundscape.models import SiteModel
from ml.adaptation.methods import DEFAULT
from ml.errors import InputError

KIND = f"{adapt_site.__module__}.{adapt_site.__name__}"


@admin.register(SiteModel)
class SiteModelAdmin(admin.ModelAdmin):
    list_display = ["version", "site", "made_at", "method", "live"]
    list_select_related = ["site"]
    change_list_template = "admin/adaptation/list.html"
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[SiteModel]:
        return SiteModel.objects.filter(site__in=managed_sites(request)).defer("graph")

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("sensors.change_site")

    def has_view_permission(self, request: HttpRequest, model: Any = None) -> bool:
        return self.has_module_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, model: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, model: Any = None) -> bool:
        return self.has_module_permission(request) and not (model and model.accepted_at)

    @admin.display(description=gettext_lazy("live"), boolean=True)
    def live(self, model: SiteModel) -> bool:
        return model.is_live

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        assert request.user.is_authenticated
        jobs = Job.objects.visible_to(request.user).filter(user=request.user, kind=KIND).select_related("site")
        newest = {job.site: job for job in jobs.order_by("created")}
        shown = [
            {"site": str(site), **job.describe()}
            for site, job in newest.items()
            if job.state not in (Job.State.DONE, Job.State.CANCELLED)
        ]
        return super().changelist_view(request, {"jobs": shown})

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        model = get_object_or_404(self.get_queryset(request), pk=object_id if object_id.isdecimal() else 0)
        if "accept" in request.POST:
            model.accept()
            self.log_change(request, model, "Accepted.")
        elif "roll_back" in request.POST:
            model.withdraw()
            self.log_change(request, model, "Rolled back.")
        if request.method == "POST":
            return redirect(request.path)
        context = {
            "title": f"{model.site}: {model.version}",
            "opts": self.opts,
            "model": model,
            "live": models_of([model.site_id])[model.site_id].version,
            "rows": verdicts.rows(model),
            "cautions": verdicts.cautions(model),
        }
        return TemplateResponse(request, "admin/adaptation/model.html", self.admin_site.each_context(request) | context)


@admin.action(description=gettext_lazy("Adapt the presence model to the selected sites"), permissions=["change"])
def adapt_model(page: admin.ModelAdmin, request: HttpRequest, sites: QuerySet[Site]) -> HttpResponse:
    for site in sites:
        try:
            if Job.objects.unfinished().filter(site=site, kind=KIND).exists():
                raise InputError(_("The model of %(site)s is being adapted already.") % {"site": site})
            Job.make(request.user, site, adapt_site, {"method": DEFAULT}, queue="learning")
        except InputError as error:
            page.message_user(request, str(error), "error")
    return redirect("admin:soundscape_sitemodel_changelist")


SiteAdmin.actions = [*(SiteAdmin.actions or ()), adapt_model]  # type: ignore[misc]
