import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Any, Protocol, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from django.contrib.auth.models import AnonymousUser, User
from django.contrib.gis.db import models
from django.contrib.gis.geos import Point
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from apps.sensors import tokens
from ml.errors import InputError
from ml.indicators import pleasantness
from ml.indicators.clock import DayPeriods

OSM_TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
THE_BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)


@cache
def timezone_names() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def validate_timezone(name: str) -> None:
    if name not in timezone_names():
        raise ValidationError(f"{name} is not a time zone. Use a name such as Europe/Paris.")


def validate_periods(text: str) -> None:
    try:
        DayPeriods.parse(text)
    except InputError as error:
        raise ValidationError(str(error)) from None


def validate_position(point: Point) -> None:
    if point.empty or not (abs(point.x) <= 180 and abs(point.y) <= 90):
        raise ValidationError("Latitude runs from -90 to 90 degrees, and longitude from -180 to 180.")


def pleasantness_choices() -> list[tuple[str, str]]:
    return [(name, model.label) for name, model in pleasantness.MODELS.items()]


def _limit(label: Any) -> "models.FloatField[float | None, float | None]":
    return models.FloatField(label, null=True, blank=True, validators=[MinValueValidator(0), MaxValueValidator(140)])


class SiteQuerySet(models.QuerySet["Site"]):
    def visible_to(self, user: User | AnonymousUser) -> "SiteQuerySet":
        return self.filter(models.Q(public=True) | models.Q(pk__in=Site.objects.of_insider(user)))

    def of_insider(self, user: User | AnonymousUser) -> "SiteQuerySet":
        """The sites in which the user sees what is private: as a member, or as a guest."""
        if not user.is_active or user.is_superuser:
            return self.of_member(user)
        assert isinstance(user, User)
        return self.filter(models.Q(pk__in=user.sites.values("pk")) | models.Q(pk__in=user.guest_sites.values("pk")))

    def of_member(self, user: User | AnonymousUser) -> "SiteQuerySet":
        if not user.is_active:
            return self.none()
        return self if user.is_superuser else self.filter(members=user.pk)


class Site(models.Model):
    """A town or a campaign."""

    slug = models.SlugField(unique=True, help_text=_("Its name in addresses, such as lorient."))
    name = models.CharField(_("name"), max_length=100)
    timezone = models.CharField(_("time zone"), max_length=64, validators=[validate_timezone])
    periods = models.CharField(
        _("periods"),
        max_length=12,
        default="7,19,23",
        validators=[validate_periods],
        help_text=_("The hours at which day, evening and night start: 7,19,23 in the EU; 6,18,22 in France."),
    )
    pleasantness_model = models.CharField(
        _("pleasantness model"),
        max_length=20,
        choices=pleasantness_choices,
        default=pleasantness.DEFAULT,
        help_text=_("It applies unless the site has adopted a model of its own, in its survey."),
    )
    own_pleasantness = models.JSONField(null=True, editable=False)  # the arguments of `Model.of_weights`
    public = models.BooleanField(_("public"), default=False, help_text=_("Anyone may see its map, figures and sound."))
    members = models.ManyToManyField(
        User,
        blank=True,
        related_name="sites",
        verbose_name=_("members"),
        help_text=_("They see all that is private in it; those on the staff manage it."),
    )
    guests = models.ManyToManyField(
        User,
        blank=True,
        related_name="guest_sites",
        verbose_name=_("guests"),
        help_text=_("They see what members see, and manage nothing, even if they are on another site's staff."),
    )
    limit_lden_db = _limit(_("Lden limit (dB)"))
    limit_lday_db = _limit(_("Lday limit (dB)"))
    limit_levening_db = _limit(_("Levening limit (dB)"))
    limit_lnight_db = _limit(_("Lnight limit (dB)"))
    tiles_url = models.CharField(
        _("tiles"),
        max_length=300,
        blank=True,
        default=OSM_TILES,
        validators=[RegexValidator(r"^https?://\S*\{z\}", "Give an address with {z}, {x} and {y} in it.")],
        help_text=_("The base map. Leave it empty to ask no tile server."),
    )
    tiles_credit = models.CharField(
        _("tiles credit"), max_length=200, blank=True, help_text=_("For tiles other than OpenStreetMap's.")
    )
    simulated = models.BooleanField(default=False, editable=False)

    objects = SiteQuerySet.as_manager()

    class Meta:
        ordering = ["simulated", "name"]
        verbose_name = _("site")
        verbose_name_plural = _("sites")

    def __str__(self) -> str:
        return self.name

    @property
    def map_path(self) -> str:
        # Not `get_absolute_url`, which the admin would tell to staff who are not members.
        return reverse("site", args=[self.slug])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def day_periods(self) -> DayPeriods:
        return DayPeriods.parse(self.periods)

    @property
    def adopted_pleasantness(self) -> pleasantness.Model | None:
        return pleasantness.Model.of_weights(**self.own_pleasantness) if self.own_pleasantness else None

    @property
    def pleasantness_name(self) -> str:
        """Of the model in force."""
        return self.own_pleasantness["name"] if self.own_pleasantness else self.pleasantness_model

    @property
    def limits_db(self) -> dict[str, float]:
        """By the flat name of each indicator that has one."""
        limits = {name: getattr(self, f"limit_{name}") for name in ("lden_db", "lday_db", "levening_db", "lnight_db")}
        return {name: limit for name, limit in limits.items() if limit is not None}

    @property
    def tiles_origins(self) -> list[str]:
        """What a page's Content-Security-Policy must allow for images."""
        found = re.match(r"(https?://)(?:[^/.]*\{s\}[^/.]*(\.))?([\w.-]+(?::\d+)?)(?:/|$)", self.tiles_url, re.ASCII)
        return [f"{found[1]}{'*.' if found[2] else ''}{found[3]}"] if found else []

    def tiles(self) -> dict[str, Any]:
        """What a Leaflet map needs to show this site's tiles."""
        return {"tiles": self.tiles_url, "credit": self.tiles_credit, "osm": self.tiles_url == OSM_TILES}


class SensorQuerySet(models.QuerySet["Sensor"]):
    def visible_to(self, user: User | AnonymousUser) -> "SensorQuerySet":
        return self.filter(models.Q(public=True, site__public=True) | models.Q(site__in=Site.objects.of_insider(user)))


class Sensor(models.Model):
    class State(models.TextChoices):
        ACTIVE = "active", _("Active")
        PAUSED = "paused", _("Paused: its frames are refused")
        RETIRED = "retired", _("Retired: off the live map, with its history kept")

    id = models.AutoField(primary_key=True)
    slug = models.SlugField(
        _("ID"), max_length=64, unique=True, help_text=_("Letters, digits, - and _. It cannot change.")
    )
    name = models.CharField(
        _("name"), max_length=100, blank=True, help_text=_("Shown on the map, such as Market Square.")
    )
    site = models.ForeignKey(Site, models.PROTECT, related_name="sensors", verbose_name=_("site"))
    state = models.CharField(_("state"), max_length=8, choices=State, default=State.ACTIVE)
    public = models.BooleanField(
        _("public"),
        default=True,
        db_default=True,
        help_text=_("Shown to everyone once its site is public. Otherwise only the site's members and guests see it."),
    )
    token_digest = models.CharField(max_length=64, editable=False, db_index=True)
    last_heard = models.DateTimeField(_("last heard"), null=True, editable=False)

    objects = SensorQuerySet.as_manager()

    class Meta:
        ordering = ["slug"]
        verbose_name = _("sensor")
        verbose_name_plural = _("sensors")
        permissions = [("read_fine_frames", "Can read frames shorter than 1 s, which can hold words")]

    def __str__(self) -> str:
        return self.name or self.slug

    @property
    def page_path(self) -> str:
        return f"/sensors/{self.slug}/"

    def rotate_token(self) -> str:
        """Replace the token. The new one can never be read again."""
        token = tokens.new_token(tokens.SENSOR_PREFIX)
        self.token_digest = tokens.digest(token)
        self.save(update_fields=["token_digest"])
        return token

    @property
    def placement(self) -> "Placement":
        """Where it stands now."""
        return placement_at(self.placements.all(), datetime.now(UTC).timestamp())

    def stays(self, start_s: int, end_s: int) -> list[tuple["Placement", tuple[int, int]]]:
        return stays(list(self.placements.all()), start_s, end_s)

    def place(self, since: datetime, **values: Any) -> None:
        Placement.objects.update_or_create(sensor=self, since=since.replace(microsecond=0), defaults=values)


class Placement(models.Model):
    """Where a sensor stands and how it is calibrated, until its next placement. The first covers all earlier time."""

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="placements")
    since = models.DateTimeField(_("since (UTC)"), default=THE_BEGINNING)
    position = models.PointField(_("position"), validators=[validate_position])
    height_m = models.FloatField(
        _("height (m)"), null=True, blank=True, validators=[MinValueValidator(0), MaxValueValidator(1000)]
    )
    calibration_db = models.DecimalField(
        _("calibration (dB)"),
        max_digits=3,
        decimal_places=1,
        default=Decimal(0),
        help_text=_("Added to every level that the sensor sends."),
    )

    class Meta:
        ordering = ["since"]
        constraints = [models.UniqueConstraint(fields=["sensor", "since"], name="one_placement_at_a_time")]

    def __str__(self) -> str:
        return f"{self.position.y:.5f}, {self.position.x:.5f}"

    @property
    def spot(self) -> tuple[float, float, float | None]:
        return self.position.x, self.position.y, self.height_m

    @property
    def since_s(self) -> int:
        return int(self.since.timestamp())


class Placed(Protocol):
    @property
    def since_s(self) -> int: ...

    @property
    def spot(self) -> tuple[float, float, float | None]: ...


P = TypeVar("P", bound=Placed)


def placement_at(placements: Iterable[P], time_s: float) -> P:
    first, *later = placements
    return next((placement for placement in reversed(later) if placement.since_s <= time_s), first)


def stays(placements: Sequence[P], start_s: int, end_s: int) -> list[tuple[P, tuple[int, int]]]:
    """Each place where a sensor stood in a period, with the part of the period that it stood there."""
    here, found = placement_at(placements, start_s), []
    for placement in placements:
        if max(start_s, here.since_s) < placement.since_s < end_s and placement.spot != here.spot:
            found.append((here, (start_s, placement.since_s)))
            here, start_s = placement, placement.since_s
    return [*found, (here, (start_s, end_s))]


class ApiKey(models.Model):
    """Lets a program read what its user may see."""

    user = models.OneToOneField(User, models.CASCADE, related_name="api_key")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created = models.DateTimeField(_("created"), auto_now=True)

    class Meta:
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")

    def __str__(self) -> str:
        return f"{self.user}'s key"

    @classmethod
    def issue(cls, user: User) -> str:
        """Make a key in place of the user's last one."""
        key = tokens.new_token(tokens.KEY_PREFIX)
        cls.objects.update_or_create(user=user, defaults={"digest": tokens.digest(key)})
        return key
