import shlex
from datetime import UTC, datetime
from typing import Any

import orjson
from csp.decorators import csp_update
from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.timesince import timesince
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.sensors.forms import SensorForm, SiteForm, StaffSiteForm, save_sensors
from apps.sensors.models import ApiKey, Placement, Sensor, Site

STATE_NAMES = {"active": _("Active"), "paused": _("Paused"), "retired": _("Retired")}


def managed_sites(request: HttpRequest) -> QuerySet[Site]:
    return Site.objects.of_member(request.user)


def last_heard(sensor: Sensor) -> str:
    if sensor.last_heard is None:
        return gettext("Never")
    seconds = (datetime.now(UTC) - sensor.last_heard).total_seconds()
    time = f"{max(seconds, 0):.0f} s" if seconds < 60 else timesince(sensor.last_heard, depth=1)
    return gettext("%(time)s ago") % {"time": time}


@admin.register(Site)
class SiteAdmin(admin.ModelAdmin):
    list_display = ["name", "slug", "timezone", "public", "sensor_count"]
    prepopulated_fields = {"slug": ["name"]}
    filter_horizontal = ["members", "guests"]
    search_fields = ["name", "slug"]
    fieldsets = [
        (None, {"fields": ["name", "slug", "timezone", "periods", "pleasantness_model"]}),
        (_("Who sees it"), {"fields": ["public", "members", "guests"]}),
        (
            _("Limits"),
            {
                "fields": [("limit_lden_db", "limit_lday_db"), ("limit_levening_db", "limit_lnight_db")],
                "description": _("Those that apply here, if any. Pages and reports compare levels with them."),
            },
        ),
        (_("Base map"), {"fields": ["tiles_url", "tiles_credit"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Site]:
        return managed_sites(request).annotate(count=Count("sensors"))

    def get_form(self, request: HttpRequest, obj: Site | None = None, change: bool = False, **kwargs: Any) -> Any:
        form = SiteForm if request.user.is_superuser else StaffSiteForm
        return super().get_form(request, obj, change, **{**kwargs, "form": form})

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not change and not request.user.is_superuser:
            form.instance.members.add(request.user)

    def view_on_site(self, site: Site) -> str:
        return site.map_path

    @admin.display(description=_("sensors"), ordering="count")
    def sensor_count(self, site: Any) -> int:
        return site.count


class PlacementInline(admin.TabularInline):
    model = Placement
    fields = readonly_fields = ("start", "place", "height_m", "calibration_db")
    verbose_name_plural = _("History of placements")
    can_delete = False
    max_num = 0

    def has_view_permission(self, request: HttpRequest, sensor: Any = None) -> bool:
        return True  # to whoever sees its sensor

    @admin.display(description=_("since (UTC)"))
    def start(self, placement: Placement) -> str:
        return f"{placement.since:%Y-%m-%d %H:%M:%S}" if placement.since_s else gettext("The beginning")

    @admin.display(description=_("latitude, longitude"))
    def place(self, placement: Placement) -> str:
        return str(placement)


@admin.register(Sensor)
class SensorAdmin(admin.ModelAdmin):
    form = SensorForm
    list_display = ["slug", "name", "site", "short_state", "public", "heard"]
    list_filter = ["state", "public", ("site", admin.RelatedOnlyFieldListFilter)]
    list_select_related = ["site"]
    search_fields = ["slug", "name"]
    actions = ["pause", "resume", "retire", "publish", "hide"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Sensor]:
        return Sensor.objects.filter(site__in=managed_sites(request))

    def get_fieldsets(self, request: HttpRequest, sensor: Sensor | None = None) -> Any:
        identity = ["slug", "name", "site", "public", *(["state", "heard"] if sensor else [])]
        if sensor and not self.has_change_permission(request, sensor):
            return [(None, {"fields": identity})]
        placing = [
            ("latitude", "longitude"),
            ("height_m", "calibration_db"),
            *(["since", "correction"] if sensor else []),
        ]
        hint = _("Click the map or drag the marker.")
        return [
            (None, {"fields": identity}),
            (_("Placement"), {"fields": placing, "classes": ["placement"], "description": hint}),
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
        unused = sensor is not None and not (sensor.blocks.exists() or sensor.minutes.exists())
        return unused and super().has_delete_permission(request, sensor)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        sensor = context["original"]
        sites = [sensor.site] if sensor else managed_sites(request)
        context["site_maps"] = {
            site.pk: {
                **site.tiles(),
                "geojson": reverse("export-sensors", args=["geojson"]),
                "slug": site.slug,
                "basemap": reverse("basemap", args=[site.slug]),
            }
            for site in sites
        }
        response = super().render_change_form(request, context, *args, **kwargs)
        origins = sorted({origin for site in sites for origin in site.tiles_origins})
        return csp_update({"img-src": origins})(lambda _: response)(request)

    def view_on_site(self, sensor: Sensor) -> str:
        return sensor.page_path

    def save_model(self, request: HttpRequest, sensor: Sensor, form: Any, change: bool) -> None:
        # Naming the fields keeps a token that was rotated meanwhile.
        sensor.save(update_fields=["name", "state", "public"] if change else None)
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
            "title": _("Token of %(sensor)s") % {"sensor": sensor},
            "opts": self.opts,
            "sensor": sensor,
            "token": token,
            "example": example,
        }
        return TemplateResponse(
            request, "admin/sensors/sensor/token.html", self.admin_site.each_context(request) | context
        )

    @admin.display(description=_("state"), ordering="state")
    def short_state(self, sensor: Sensor) -> str:
        return str(STATE_NAMES[sensor.state])

    @admin.display(description=_("last heard"), ordering="last_heard")
    def heard(self, sensor: Sensor) -> str:
        return last_heard(sensor)

    @admin.action(description=_("Pause the selected sensors"), permissions=["change"])
    def pause(self, request: HttpRequest, sensors: QuerySet[Sensor]) -> None:
        self._set(request, sensors, "state", Sensor.State.PAUSED, _("Sensors now paused: %(count)s."))

    @admin.action(description=_("Resume the selected sensors"), permissions=["change"])
    def resume(self, request: HttpRequest, sensors: QuerySet[Sensor]) -> None:
        self._set(request, sensors, "state", Sensor.State.ACTIVE, _("Sensors now active: %(count)s."))

    @admin.action(description=_("Retire the selected sensors"), permissions=["change"])
    def retire(self, request: HttpRequest, sensors: QuerySet[Sensor]) -> None:
        self._set(request, sensors, "state", Sensor.State.RETIRED, _("Sensors now retired: %(count)s."))

    @admin.action(description=_("Make the selected sensors public"), permissions=["change"])
    def publish(self, request: HttpRequest, sensors: QuerySet[Sensor]) -> None:
        self._set(request, sensors, "public", True, _("Sensors now public: %(count)s."))

    @admin.action(description=_("Make the selected sensors private"), permissions=["change"])
    def hide(self, request: HttpRequest, sensors: QuerySet[Sensor]) -> None:
        self._set(request, sensors, "public", False, _("Sensors now private: %(count)s."))

    def _set(self, request: HttpRequest, chosen: QuerySet[Sensor], field: str, value: Any, done: Any) -> None:
        sensors = list(chosen)
        for sensor in sensors:
            setattr(sensor, field, value)
        with transaction.atomic():
            save_sensors(sensors, [field])
            LogEntry.objects.log_actions(str(request.user.pk), sensors, CHANGE, f"Set {field} to {value}.")
        self.message_user(request, done % {"count": len(sensors)})


class AdministratorsOnly(admin.ModelAdmin):
    """Accounts belong to no site: whoever may change one could take any site's rights, or an administrator's."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    has_change_permission = has_delete_permission = has_view_permission


admin.site.unregister([User, Group])


@admin.register(User)
class AccountAdmin(AdministratorsOnly, UserAdmin):
    pass


@admin.register(Group)
class RoleAdmin(AdministratorsOnly, GroupAdmin):
    pass


@admin.register(ApiKey)
class ApiKeyAdmin(admin.ModelAdmin):
    """`tierce key` makes keys; here they are revoked."""

    list_display = ["user", "created"]
    list_select_related = ["user"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiKey]:
        return ApiKey.objects.all() if request.user.is_superuser else ApiKey.objects.filter(user=request.user.pk)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, key: ApiKey | None = None) -> bool:
        return False
