import uuid
from collections.abc import Sequence
from datetime import time
from typing import Self
from urllib.parse import urlencode

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator, validate_email
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.alerts import webhooks
from apps.alerts.schedules import MIDNIGHT, Schedule
from apps.sensors.models import Sensor, Site
from apps.sensors.stamps import iso
from ml.health.episodes import Trigger

MAX_EMAILS = 20
BREAK_S = 180  # between two checks of the sensors, which means that Tierce itself was down
AROUND_S = 300  # that a link shows before and after an episode


class Trouble(models.Model):
    """Something that is wrong with a sensor now."""

    class Kind(models.TextChoices):  # the gravest first
        SILENT = "silent", _("Silent")
        CLOCK = "clock", _("Wrong clock")
        STUCK = "stuck", _("Stuck")
        GAPPY = "gappy", _("Gappy")
        DRIFT = "drift", _("Drifting")

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="troubles", db_index=False)
    kind = models.CharField(max_length=6, choices=Kind)
    since_s = models.BigIntegerField()
    facts = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["sensor", "kind"], name="one_trouble_of_a_kind")]

    def __str__(self) -> str:
        return self.kind


class Health(models.Model):
    """What the checks of a sensor remember from one to the next."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="health")
    refused_s = models.BigIntegerField(null=True, help_text="When frames were last refused for their stamps.")
    refused_offset_s = models.FloatField(null=True)
    lag_s = models.FloatField(null=True, help_text="How old its newest frames are as they arrive, if that is odd.")
    lag_since_s = models.BigIntegerField(null=True)
    paused_s = models.BigIntegerField(default=0, help_text="When it was last seen paused.")
    examined_s = models.BigIntegerField(default=0, help_text="When its last hour was searched for gaps and loops.")
    compared_s = models.BigIntegerField(default=0, help_text="The end of the last day in its comparison of spectra.")
    comparable = models.BooleanField(default=False, help_text="Whether that had the past and neighbours it needs.")
    normal_since_s = models.BigIntegerField(default=0, help_text="Staff set aside its spectra from before this.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"health of {self.sensor_id}"


class Patrol(models.Model):
    """One row: when the sensors were last checked, and since when that has gone on without a break."""

    last_s = models.BigIntegerField()
    unbroken_since_s = models.BigIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return iso(self.last_s)

    @classmethod
    def awake_since_s(cls, now_s: int) -> int:
        """Now, if Tierce has just been down."""
        unbroken = cls.objects.filter(last_s__gte=now_s - BREAK_S)
        return unbroken.values_list("unbroken_since_s", flat=True).first() or now_s

    @classmethod
    def note(cls, now_s: int) -> None:
        cls(pk=1, last_s=now_s, unbroken_since_s=cls.awake_since_s(now_s)).save()


def every_day() -> list[int]:
    return list(range(7))


def every_trouble() -> list[str]:
    return Trouble.Kind.values


def languages() -> list[tuple[str, str]]:
    return settings.LANGUAGES


def split_emails(text: str) -> list[str]:
    return list(dict.fromkeys(text.replace(",", " ").replace(";", " ").split()))


def validate_emails(text: str) -> None:
    MaxValueValidator(MAX_EMAILS, _("Give at most %(limit_value)s addresses."))(len(split_emails(text)))
    for address in split_emails(text):
        validate_email(address)


class Rule(models.Model):
    class Kind(models.TextChoices):
        LEVEL = "level", _("The level stays over a limit")
        AVERAGE = "average", _("The LAeq of a period is over a limit")
        SOURCE = "source", _("A source is heard")
        UNUSUAL = "unusual", _("It is unusually loud for this place and hour")
        TROUBLE = "trouble", _("A sensor is in trouble")

    name = models.CharField(_("name"), max_length=100, help_text=_("It heads each message: Works on a Sunday."))
    site = models.ForeignKey(Site, models.CASCADE, related_name="rules", verbose_name=_("site"))
    enabled = models.BooleanField(_("enabled"), default=True)
    sensors = models.ManyToManyField(Sensor, blank=True, related_name="rules", verbose_name=_("sensors"))
    # Kept apart from an empty list, so that a rule whose last sensor is deleted does not turn on the whole site.
    all_sensors = models.BooleanField(default=True, editable=False)
    kind = models.CharField(_("alert when"), max_length=8, choices=Kind, default=Kind.LEVEL)
    source = models.CharField(_("source"), max_length=20, blank=True)
    limit_db = models.FloatField(
        _("limit, dB(A)"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(140)],
        help_text=_("For a source it is optional, and applies to that source's own level."),
    )
    margin_db = models.FloatField(
        _("margin, dB"),
        default=5,
        validators=[MinValueValidator(0), MaxValueValidator(60)],
        help_text=_("Above the top of the usual range, from the same hour on like days in the last four weeks."),
    )
    troubles = models.JSONField(_("troubles"), default=every_trouble, blank=True)
    minutes = models.FloatField(
        _("for, in minutes"),
        default=10,
        validators=[MinValueValidator(0.05), MaxValueValidator(240)],
        help_text=_("0.5 is 30 seconds. A level or a source may pause, if it adds up to this within twice as long."),
    )
    calm_minutes = models.PositiveSmallIntegerField(
        _("over after, in minutes"),
        default=10,
        validators=[MinValueValidator(1), MaxValueValidator(1440)],
        help_text=_("What comes back sooner is the same episode, and sends no new message."),
    )
    weekdays = models.JSONField(_("days"), default=every_day)
    start = models.TimeField(_("from"), default=MIDNIGHT)
    end = models.TimeField(_("to"), default=MIDNIGHT)
    emails = models.TextField(
        _("email addresses"), blank=True, validators=[validate_emails], help_text=_("One a line, or with commas.")
    )
    webhook_url = models.CharField(
        _("webhook"),
        max_length=1000,
        blank=True,
        validators=[webhooks.validate_url],
        help_text=_("An address that takes a POST of JSON."),
    )
    secret = models.CharField(_("signing secret"), max_length=60, default=webhooks.new_secret, editable=False)
    language = models.CharField(_("language"), max_length=10, choices=languages, default=settings.LANGUAGE_CODE)
    since = models.DateTimeField(default=timezone.now, editable=False, help_text="When it was made or last changed.")

    class Meta:
        ordering = ["name"]
        verbose_name = _("alert rule")
        verbose_name_plural = _("alert rules")

    def __str__(self) -> str:
        return self.name

    @property
    def schedule(self) -> Schedule:
        start, end = (time(each.hour, each.minute) for each in (self.start, self.end))
        return Schedule(self.site.zone, self.weekdays, start, end)

    @property
    def trigger(self) -> Trigger:
        if self.kind == self.Kind.AVERAGE:
            return Trigger.on_average(int(self.minutes), self.calm_minutes)
        return Trigger.in_all(self.minutes, self.calm_minutes)

    @property
    def destinations(self) -> list[tuple[str, str]]:
        """Each channel with an address."""
        hooks = [(Message.Channel.WEBHOOK.value, self.webhook_url)] if self.webhook_url else []
        return [(Message.Channel.EMAIL.value, address) for address in split_emails(self.emails)] + hooks

    def watched(self) -> models.QuerySet[Sensor]:
        sensors = Sensor.objects.filter(site=self.site_id, state=Sensor.State.ACTIVE)
        return sensors.none() if not self.enabled else sensors if self.all_sensors else sensors.filter(rules=self)


class Watch(models.Model):
    """How far a rule has followed a sensor. It commits with the episodes that it led to."""

    pk = models.CompositePrimaryKey("rule_id", "sensor_id")
    rule = models.ForeignKey(Rule, models.CASCADE, related_name="watches", db_index=False)
    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="watches")
    through_s = models.BigIntegerField()
    last_s = models.BigIntegerField()
    doses = models.BinaryField(help_text="float32, as in `Course`.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"watch through {self.through_s}"


class Ceiling(models.Model):
    """The top of a sensor's usual range in each of the coming hours, which is too dear to work out every minute."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="ceiling")
    bounds_s = models.JSONField(help_text="Of the hours: one more than there are levels.")
    levels_db = models.JSONField()
    renew_s = models.BigIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"ceiling of {self.sensor_id}"


class Episode(models.Model):
    class Ending(models.TextChoices):
        CALM = "calm", _("It is over")
        NO_DATA = "no_data", _("The sensor stopped sending")
        UNWATCHED = "unwatched", _("The rule no longer covers it")

    rule = models.ForeignKey(Rule, models.CASCADE, related_name="episodes", verbose_name=_("alert rule"))
    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="episodes", verbose_name=_("sensor"))
    trouble = models.CharField(max_length=6, blank=True, choices=Trouble.Kind)
    start_s = models.BigIntegerField()
    last_s = models.BigIntegerField(help_text="As far as it is known to have lasted.")
    ending = models.CharField(max_length=9, blank=True, choices=Ending, help_text="Empty while it goes on.")
    facts = models.JSONField(default=dict, help_text="What the rule asked for, or the trouble's facts, at its start.")
    told_start = models.BooleanField(default=False)
    told_end = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]
        default_permissions = ()
        verbose_name = _("episode")
        verbose_name_plural = _("episodes")
        constraints = [
            models.UniqueConstraint(
                fields=["rule", "sensor", "trouble"], condition=models.Q(ending=""), name="one_episode_at_a_time"
            )
        ]
        indexes = [models.Index(fields=["rule"], condition=models.Q(told_end=False), name="episode_untold")]

    def __str__(self) -> str:
        return f"{self.sensor}, {iso(self.start_s)}"

    @classmethod
    def save_all(cls, episodes: Sequence[Self]) -> None:
        """Those that are stored go first, since one may end as the sensor's next begins."""
        stored, new = ([episode for episode in episodes if bool(episode.pk) == old] for old in (True, False))
        cls.objects.bulk_create(
            stored, 2000, update_conflicts=True, update_fields=["last_s", "ending"], unique_fields=["id"]
        )
        cls.objects.bulk_create(new, 2000)

    @property
    def moment_path(self) -> str:
        bounds = {"start": iso(self.start_s - AROUND_S), "end": iso(self.last_s + AROUND_S)}
        return f"{self.sensor.page_path}?{urlencode(bounds, safe=':')}"


class Message(models.Model):
    """The outbox, and its history. A row is written in the transaction that marks its episodes as told."""

    class Channel(models.TextChoices):
        EMAIL = "email", _("Email")
        WEBHOOK = "webhook", _("Webhook")

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        SENT = "sent", _("Sent")
        FAILED = "failed", _("Failed")

    key = models.UUIDField(default=uuid.uuid4, help_text="The same at each attempt, so that a copy can be told.")
    rule = models.ForeignKey(Rule, models.CASCADE, related_name="messages", verbose_name=_("alert rule"))
    channel = models.CharField(_("channel"), max_length=7, choices=Channel)
    address = models.CharField(max_length=1000)
    subject = models.TextField(_("subject"))
    body = models.TextField()
    test = models.BooleanField(default=False)
    state = models.CharField(_("state"), max_length=7, choices=State, default=State.WAITING)
    made_s = models.BigIntegerField()
    due_s = models.BigIntegerField(help_text="Of the next attempt, or of the last once there are no more.")
    expires_s = models.BigIntegerField()
    attempts = models.PositiveSmallIntegerField(_("attempts"), default=0)
    error = models.TextField(_("last error"), blank=True)

    class Meta:
        ordering = ["-id"]
        default_permissions = ()
        verbose_name = _("message")
        verbose_name_plural = _("messages")
        indexes = [
            models.Index(fields=["rule", "address", "id"], condition=models.Q(state="waiting"), name="message_waiting"),
            models.Index(fields=["rule", "made_s"], name="message_by_time"),
        ]

    def __str__(self) -> str:
        return self.subject
