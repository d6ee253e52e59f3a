import shlex
from datetime import UTC, datetime
from typing import Any

import orjson
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Count, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.timesince import timesince

from apps.sensors.forms import SensorForm, SiteForm
from apps.sensors.models import ApiKey, Placement, Sensor, Site


def managed_sites(request: HttpRequest) -> QuerySet[Site]:
    return Site.objects.of_member(request.user)


@admin.register(Site)
class SiteAdmin(admin.ModelAdmin):
    form = SiteForm
    list_display = ["name", "slug", "timezone", "public", "sensor_count"]
    prepopulated_fields = {"slug": ["name"]}
    filter_horizontal = ["members"]
    fieldsets = [
        (None, {"fields": ["name", "slug", "timezone", "periods", "pleasantness_model"]}),
        ("Who sees it", {"fields": ["public", "members"]}),
        ("Base map", {"fields": ["tiles_url", "tiles_credit"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Site]:
        return managed_sites(request).annotate(count=Count("sensors"))

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not change and not request.user.is_superuser:
            form.instance.members.add(request.user)

    def view_on_site(self, site: Site) -> str:
        return site.map_path

    @admin.display(description="sensors", ordering="count")
    def sensor_count(self, site: Any) -> int:
        return site.count


class PlacementInline(admin.TabularInline):
    model = Placement
    fields = readonly_fields = ("start", "place", "height_m", "calibration_db")
    verbose_name_plural = "History of placements"
    can_delete = False
    max_num = 0

    def has_view_permission(self, request: HttpRequest, sensor: Any = None) -> bool:
        return True  # to whoever sees its sensor

    @admin.display(description="since (UTC)")
    def start(self, placement: Placement) -> str:
        return f"{placement.since:%Y-%m-%d %H:%M:%S}" if placement.since_s else "The beginning"

    @admin.display(description="latitude, longitude")
    def place(self, placement: Placement) -> str:
        return str(placement)


@admin.register(Sensor)
class SensorAdmin(admin.ModelAdmin):
    form = SensorForm
    list_display = ["slug", "name", "site", "short_state", "heard"]
    list_filter = ["state", ("site", admin.RelatedOnlyFieldListFilter)]
    list_select_related = ["site"]
    search_fields = ["slug", "name"]
    actions = ["pause", "resume", "retire"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Sensor]:
        return Sensor.objects.filter(site__in=managed_sites(request))

    def get_fieldsets(self, request: HttpRequest, sensor: Sensor | None = None) -> Any:
        identity = ["slug", "name", "site", *(["state", "heard"] if sensor else [])]
        if sensor and not self.has_change_permission(request, sensor):
            return [(None, {"fields": identity})]
        placing = [
            ("latitude", "longitude"),
            ("height_m", "calibration_db"),
            *(["since", "correction"] if sensor else []),
        ]
        hint = "Click the map or drag the marker."
        return [
            (None, {"fields": identity}),
            ("Placement", {"fields": placing, "classes": ["placement"], "description": hint}),
        ]

    def get_readonly_fields(self, request: HttpRequest, sensor: Sensor | None = None) -> list[str]:
        # A sensor's history belongs to its site, and would be shown to others if it followed the sensor elsewhere.
        return ["slug", "site", "heard"] if sensor else []

    def get_inlines(self, request: HttpRequest, sensor: Sensor | None = None) -> list[Any]:
        return [PlacementInline] if sensor else []

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        sites = managed_sites(request).filter(simulated=False)
        return {"site": sites[0].pk if len(sites) == 1 else None, **super().get_changeform_initial_data(request)}

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return super().formfield_for_foreignkey(
            db_field, request, queryset=managed_sites(request).filter(simulated=False)
        )

    def has_delete_permission(self, request: HttpRequest, sensor: Sensor | None = None) -> bool:
        """Only a sensor with no frames can be deleted. One that has a history is retired."""
        return sensor is not None and not sensor.blocks.exists() and super().has_delete_permission(request, sensor)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context["site_maps"] = {
            site.pk: {
                **site.tiles(),
                "geojson": reverse("geojson", args=[site.slug]),
                "basemap": reverse("basemap", args=[site.slug]),
            }
            for site in managed_sites(request)
        }
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, sensor: Sensor, form: Any, change: bool) -> None:
        # Naming the fields keeps a token that was rotated meanwhile.
        sensor.save(update_fields=["name", "state"] if change else None)
        form.save_placement()

    def response_add(self, request: HttpRequest, sensor: Sensor, post_url_continue: str | None = None) -> HttpResponse:
        return self._token_page(request, sensor, sensor.rotate_token())

    def get_urls(self) -> list[URLPattern]:
        rotate = path("<int:pk>/token/", self.admin_site.admin_view(self.rotate), name="sensors_sensor_token")
        return [rotate, *super().get_urls()]

    def rotate(self, request: HttpRequest, pk: int) -> HttpResponse:
        if (sensor := self.get_object(request, str(pk))) is None:
            raise Http404
        if not self.has_change_permission(request, sensor) or sensor.site.simulated:
            raise PermissionDenied
        # The form names the token that it replaces, so reloading the answer does not replace the new one.
        if request.POST.get("replaces") != sensor.token_digest[:12]:
            return self._token_page(request, sensor, None)
        self.log_change(request, sensor, "Replaced the token.")
        return self._token_page(request, sensor, sensor.rotate_token())

    def _token_page(self, request: HttpRequest, sensor: Sensor, token: str | None) -> HttpResponse:
        """The token is in this answer only: never in a session, a cookie or an address."""
        start = datetime.now(UTC).replace(microsecond=0)
        body = {"start": start, "period_s": 1, "bands_hz": [500, 630, 800], "levels_db": [[48.2, 47.5, 46.9]]}
        address = request.build_absolute_uri(reverse("frames", args=[sensor.slug])) + "?dry_run=true"
        example = (
            f"curl {shlex.quote(address)} \\\n"
            f"  -H 'Authorization: Bearer {token}' \\\n  -H 'Content-Type: application/json' \\\n"
            f"  -d '{orjson.dumps(body, option=orjson.OPT_UTC_Z).decode()}'"
        )
        context = {
            "title": f"Token of {sensor}",
            "opts": self.opts,
            "sensor": sensor,
            "token": token,
            "example": example,
        }
        return TemplateResponse(
            request, "admin/sensors/sensor/token.html", self.admin_site.each_context(request) | context
        )

    @admin.display(description="state", ordering="state")
    def short_state(self, sensor: Sensor) -> str:
        return sensor.state.capitalize()

    @admin.display(description="last heard", ordering="last_heard")
    def heard(self, sensor: Sensor) -> str:
        if sensor.last_heard is None:
            return "Never"
        seconds = (datetime.now(UTC) - sensor.last_heard).total_seconds()
        return f"{max(seconds, 0):.0f} s ago" if seconds < 60 else f"{timesince(sensor.last_heard)} ago"

    @admin.action(description="Pause the selected sensors", permissions=["change"])
    def pause(self, request: HttpRequest, sensors: QuerySet[Sensor]) -> None:
        self._set_state(request, sensors, Sensor.State.PAUSED)

    @admin.action(description="Resume the selected sensors", permissions=["change"])
    def resume(self, request: HttpRequest, sensors: QuerySet[Sensor]) -> None:
        self._set_state(request, sensors, Sensor.State.ACTIVE)

    @admin.action(description="Retire the selected sensors", permissions=["change"])
    def retire(self, request: HttpRequest, sensors: QuerySet[Sensor]) -> None:
        self._set_state(request, sensors, Sensor.State.RETIRED)

    def _set_state(self, request: HttpRequest, sensors: QuerySet[Sensor], state: str) -> None:
        for sensor in sensors:
            sensor.state = state
            sensor.save(update_fields=["state"])
            self.log_change(request, sensor, f"Now {state}.")
        self.message_user(request, f"Sensors now {state}: {len(sensors)}.")


@admin.register(ApiKey)
class ApiKeyAdmin(admin.ModelAdmin):
    """`tierce key` makes keys; here they are revoked."""

    list_display = ["user", "created"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, key: ApiKey | None = None) -> bool:
        return False
