"""Base maps in the admin. Whoever may change a site may change its map."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.jobs.models import Job
from apps.jobs.views import announced_files
from apps.maps.models import Shape, Source
from apps.sensors.models import Site
from apps.streets.loading import load_uploads
from apps.streets.reading.projection import epsg_name
from ml.errors import InputError

KINDS = [
    ("", _("As the file says")),
    (Shape.Kind.STREET, _("Streets")),
    (Shape.Kind.BUILDING, _("Buildings")),
    (Shape.Kind.PARK, _("Parks")),
    (Shape.Kind.WATER, _("Water")),
]


def _text(label: Any, help_text: Any) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=200)


class LoadingForm(forms.Form):
    site = forms.ModelChoiceField(Site.objects.none(), label=_("Site"))
    credit = _text(_("Credit"), _("Shown on the map. OpenStreetMap's is found by itself."))
    replace = forms.BooleanField(
        label=_("Replace"),
        required=False,
        help_text=_("Remove the site's other shapes of the kinds that these files hold, as for a newer survey."),
    )
    kind = forms.ChoiceField(label=_("Kind"), choices=KINDS, required=False)
    crs = _text(_("Projection"), _("An EPSG code, such as EPSG:2154."))
    name_field = _text(_("Field of names"), _("Usually name or nom."))
    class_field = _text(_("Field of road classes"), _("With OpenStreetMap's values: primary, residential, footway…"))

    def __init__(self, sites: QuerySet[Site], data: Any, site: str | None) -> None:
        super().__init__(data, initial={"site": site or (sites[0].pk if len(sites) == 1 else None)})
        self.fields["site"].queryset = sites  # type: ignore[attr-defined]


@admin.register(Source)
class SourceAdmin(admin.ModelAdmin):
    list_display = ["name", "site", "shape_count", "credit", "loaded"]
    fields = ["name", "site", "loaded", "credit"]
    readonly_fields = ["name", "site", "loaded"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Source]:
        return Source.objects.filter(site__in=Site.objects.of_member(request.user)).annotate(count=Count("shapes"))

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("sensors.change_site")

    has_view_permission = has_add_permission = has_delete_permission = has_module_permission = has_change_permission

    def get_deleted_objects(self, sources: Any, request: HttpRequest) -> Any:
        """Django would list every shape."""
        shapes = Shape.objects.filter(source__in=[source.pk for source in sources]).count()
        return list(map(str, sources)), {gettext("shapes"): shapes}, set(), []

    def view_on_site(self, source: Source) -> str:
        return source.site.map_path

    @admin.display(description=_("shapes"), ordering="count")
    def shape_count(self, source: Any) -> int:
        return source.count

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        sites = Site.objects.of_member(request.user).filter(simulated=False)
        form = LoadingForm(sites, request.POST if request.method == "POST" else None, request.GET.get("site"))
        if form.is_bound:
            try:
                job = _start(request, form)
            except InputError as error:
                return JsonResponse({"detail": str(error)}, status=400)
            return JsonResponse(job.describe(), status=202)
        context = {
            "title": _("Load a base map"),
            "opts": self.opts,
            "form": form,
            "maps": {s.pk: s.map_path for s in sites},
        }
        return TemplateResponse(request, "admin/streets/load.html", self.admin_site.each_context(request) | context)


def _start(request: HttpRequest, form: LoadingForm) -> Job:
    if not form.is_valid():
        raise InputError(" ".join(f"{field.label}: {field.errors[0]}" for field in form if field.errors))
    arguments = dict(form.cleaned_data)
    arguments["crs"] = arguments["crs"] and epsg_name(arguments["crs"])
    return Job.make(request.user, arguments.pop("site"), load_uploads, arguments, announced_files(request.POST))
