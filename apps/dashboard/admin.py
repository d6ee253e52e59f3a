"""The record of exclusions. They are made on a sensor's page, and lifted but never edited or deleted."""

from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from apps.dashboard.exclusions import lift
from apps.sensors.models import Site
from apps.sensors.stamps import iso
from apps.soundscape.models import Exclusion


@admin.register(Exclusion)
class ExclusionAdmin(admin.ModelAdmin):
    list_display = ["reason", "sensor", "period", "in_force", "made_by", "lifted_by"]
    readonly_fields = ["sensor", "period", "reason", "made_at", "made_by", "lifted_at", "lifted_by"]
    fields = tuple(readonly_fields)
    list_filter = [("lifted_at", admin.EmptyFieldListFilter), ("sensor__site", admin.RelatedOnlyFieldListFilter)]
    list_select_related = ["sensor__site", "made_by", "lifted_by"]
    search_fields = ["reason", "sensor__slug", "sensor__name"]
    ordering = ["-start"]
    actions = ["lift_selected"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Exclusion]:
        return Exclusion.objects.filter(sensor__site__in=Site.objects.of_member(request.user))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, exclusion: Any = None) -> bool:
        # Django asks this too before it deletes a sensor, whose exclusions go with it.
        own_page = request.resolver_match and "_exclusion_" in (request.resolver_match.url_name or "")
        return not own_page

    @admin.display(description=_("period, in the site's time"), ordering="start")
    def period(self, exclusion: Exclusion) -> str:
        def local(moment: datetime) -> str:
            return f"{moment.astimezone(exclusion.sensor.site.zone):%Y-%m-%d %H:%M:%S}"

        query = urlencode({"start": iso(exclusion.span_s[0]), "end": iso(exclusion.span_s[1])})
        address = f"{exclusion.sensor.page_path}?{query}"
        return format_html('<a href="{}">{} &ndash; {}</a>', address, local(exclusion.start), local(exclusion.end))

    @admin.display(description=_("in force"), boolean=True)
    def in_force(self, exclusion: Exclusion) -> bool:
        return exclusion.lifted_at is None

    @admin.action(description=_("Lift the selected exclusions"), permissions=["change"])
    def lift_selected(self, request: HttpRequest, exclusions: QuerySet[Exclusion]) -> None:
        count = lift(exclusions, request.user)
        done = ngettext("%(count)s exclusion was lifted.", "%(count)s exclusions were lifted.", count)
        self.message_user(request, done % {"count": count})
