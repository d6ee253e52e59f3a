"""Surveys, with their posters and the site's own model; and single ratings, which staff may delete but not write."""

from datetime import datetime
from typing import Any

from django.contrib import admin
from django.core import signing
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.ratings import adopting, posters
from apps.ratings.models import Rating, Survey
from apps.ratings.scales import KEYS
from apps.sensors.admin import managed_sites
from ml.indicators.pleasantness import MODELS
from ml.ratings import fitting


@admin.register(Survey)
class SurveyAdmin(admin.ModelAdmin):
    list_display = ["site", "on_site", "scenes", "rating_count", "model_in_force"]
    list_select_related = ["site"]
    change_form_template = "admin/ratings/survey.html"
    fields = ["site", "on_site", "scenes"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Survey]:
        return Survey.objects.filter(site__in=managed_sites(request)).annotate(count=Count("site__sensors__ratings"))

    def get_readonly_fields(self, request: HttpRequest, survey: Survey | None = None) -> list[str]:
        return ["site"] if survey else []

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return super().formfield_for_foreignkey(db_field, request, queryset=managed_sites(request).filter(survey=None))

    def has_delete_permission(self, request: HttpRequest, survey: Survey | None = None) -> bool:
        """Not while its model is in force, since the way back is here."""
        return not (survey and survey.site.own_pleasantness) and super().has_delete_permission(request, survey)

    def response_post_save_add(self, request: HttpRequest, survey: Survey) -> HttpResponseRedirect:
        return HttpResponseRedirect(reverse("admin:ratings_survey_change", args=[survey.pk]))

    @admin.display(description=gettext_lazy("ratings"), ordering="count")
    def rating_count(self, survey: Any) -> int:
        return survey.count

    @admin.display(description=gettext_lazy("pleasantness model"))
    def model_in_force(self, survey: Survey) -> str:
        return survey.site.pleasantness_name

    def get_urls(self) -> list[URLPattern]:
        pages = {"posters": self.posters_view, "model": self.model_view}
        return [
            *(
                path(f"<int:key>/{name}/", self.admin_site.admin_view(view), name=f"ratings_survey_{name}")
                for name, view in pages.items()
            ),
            *super().get_urls(),
        ]

    def posters_view(self, request: HttpRequest, key: int) -> HttpResponse:
        return TemplateResponse(request, "ratings/posters.html", posters.sheet(request, self._find(request, key).site))

    def model_view(self, request: HttpRequest, key: int) -> HttpResponse:
        survey = self._find(request, key)
        site, salt = survey.site, f"pleasantness of {survey.site_id}"
        may_adopt = request.user.has_perm("sensors.change_site")
        if request.method == "POST":
            if not may_adopt:
                raise PermissionDenied
            try:  # the very model that was shown, whatever has been rated since
                adopted = None if "go_back" in request.POST else signing.loads(request.POST.get("model", ""), salt=salt)
            except signing.BadSignature:
                raise BadRequest("This model was not fitted for this site.") from None
            site.own_pleasantness = adopted
            site.save(update_fields=["own_pleasantness"])
            self.log_change(request, survey, f"Adopted {adopted}." if adopted else "Went back to the default model.")
            self.message_user(request, _("Pleasantness now comes from %(name)s.") % {"name": site.pleasantness_name})
            return redirect(request.path)
        answers, default = adopting.answers_of(site), MODELS[site.pleasantness_model]
        context = {
            "title": _("Pleasantness model of %(site)s") % {"site": site},
            "survey": survey,
            "default": default,
            "adopted": site.adopted_pleasantness,
            "may_adopt": may_adopt,
            "answers": len(answers),
            "places": int(answers.scored.sum()),
            "needs": {"answers": fitting.MIN_ANSWERS, "places": fitting.MIN_PLACES, "each": fitting.MIN_AT_A_PLACE},
        }
        if answers.are_enough:
            trial = fitting.try_out(answers, default)
            fitted = adopting.as_stored(trial.model)
            context |= {
                "trial": trial,
                "cautions": adopting.cautions(trial),
                "fitted": fitted,
                "signed": signing.dumps(fitted, salt=salt),
            }
        return TemplateResponse(request, "admin/ratings/model.html", self.admin_site.each_context(request) | context)

    def _find(self, request: HttpRequest, key: int) -> Survey:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return get_object_or_404(self.get_queryset(request), pk=key)


@admin.register(Rating)
class RatingAdmin(admin.ModelAdmin):
    list_display = fields = readonly_fields = ("sensor", "kind", "day", "sound", *KEYS)
    list_filter = ["kind", ("sensor__site", admin.RelatedOnlyFieldListFilter)]
    list_select_related = ["sensor__site"]
    search_fields = ["sensor__slug", "sensor__name"]
    date_hierarchy = "day"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rating]:
        return Rating.objects.filter(sensor__site__in=managed_sites(request))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, rating: Rating | None = None) -> bool:
        return False

    @admin.display(description=gettext_lazy("sound from"), ordering="start_s")
    def sound(self, rating: Rating) -> str:
        return f"{datetime.fromtimestamp(rating.start_s, rating.sensor.site.zone):%Y-%m-%d %H:%M}"
