import secrets
import ssl
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.alerts.addresses import validate_host
from apps.sensors.models import Sensor, Site

HEARTBEAT_S = 20


def new_client_id() -> str:
    return f"tierce{secrets.token_hex(8)}"  # every broker must take up to 23 letters and digits


def validate_topic(topic: str) -> None:
    *levels, last = topic.split("/")
    misplaced = "#" in levels or any(len(level) > 1 and set(level) & set("+#") for level in (*levels, last))
    if misplaced or topic.startswith("$"):
        raise ValidationError(_("A + or # must be a whole level, # must come last, and a topic cannot start with $."))


def validate_authority(text: str) -> None:
    if "PRIVATE KEY" in text:
        raise ValidationError(_("This holds a private key. Give only the certificate."))
    try:
        ssl.create_default_context(cadata=text)
    except (ssl.SSLError, ValueError, TypeError):
        raise ValidationError(_("This is not a certificate in PEM form.")) from None


class Broker(models.Model):
    """An MQTT broker to subscribe to. Whoever may publish on it may write to its site's sensors, and to no others."""

    class State(models.TextChoices):
        OFF = "off", _("Switched off")
        UNSERVED = "unserved", _("No subscriber is running for it")
        FAILING = "failing", _("Not connected")
        CONNECTED = "connected", _("Connected")

    site = models.ForeignKey(Site, models.CASCADE, related_name="brokers", verbose_name=_("site"))
    enabled = models.BooleanField(_("switched on"), default=True)
    host = models.CharField(
        _("host"),
        max_length=253,
        validators=[RegexValidator(r"^([\w.-]+|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*)\Z", _("Give only its name."))],
        help_text=_("Its name or address, such as mqtt.example.org."),
    )
    port = models.PositiveIntegerField(
        _("port"),
        default=8883,
        validators=[MinValueValidator(1), MaxValueValidator(65535)],
        help_text=_("Usually 8883 with TLS, and 1883 without."),
    )
    private_allowed = models.BooleanField(
        _("may be on a private network"),
        default=False,
        help_text=_("Only an administrator can allow this. It ends if anyone else changes the host or the port."),
    )
    tls = models.BooleanField(
        "TLS", default=True, help_text=_("Without it, the password and the levels travel unhidden.")
    )
    authority = models.TextField(
        _("certificate authority"),
        blank=True,
        max_length=50_000,
        validators=[validate_authority],
        help_text=_("If the broker's certificate is of your own making, paste the one that signed it, in PEM form."),
    )
    username = models.CharField(_("user name"), max_length=200, blank=True)
    password = models.CharField(_("password"), max_length=1000, blank=True)
    topic = models.CharField(
        _("topic"),
        max_length=200,
        default="tierce/+",
        validators=[validate_topic],
        help_text=_("The last + stands for a sensor's ID. With no +, the last level of each message's topic does."),
    )

    # The subscriber writes the rest.
    client_id = models.CharField(_("client ID"), max_length=23, default=new_client_id, editable=False)
    subscribed = models.CharField(max_length=200, blank=True, editable=False)  # what the broker's session holds
    reported_at = models.DateTimeField(null=True, editable=False)
    connected = models.BooleanField(default=False, editable=False)
    error = models.TextField(blank=True, editable=False)
    error_at = models.DateTimeField(null=True, editable=False)
    refusal = models.TextField(blank=True, editable=False)
    refusal_at = models.DateTimeField(null=True, editable=False)
    message_at = models.DateTimeField(null=True, editable=False)
    messages = models.BigIntegerField(_("messages received"), default=0, editable=False)
    refusals = models.BigIntegerField(_("refusals"), default=0, editable=False)

    class Meta:
        ordering = ["site", "host", "pk"]
        verbose_name = _("MQTT broker")
        verbose_name_plural = _("MQTT brokers")

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def clean(self) -> None:
        if not self.private_allowed:
            try:
                validate_host(self.host)
            except ValidationError as error:
                raise ValidationError({"host": error}) from None
        if self.password and not self.username:
            raise ValidationError({"username": _("A password needs a user name.")})
        if self.authority and not self.tls:
            raise ValidationError({"tls": _("A certificate authority is of use only with TLS.")})

    @property
    def settings(self) -> tuple[object, ...]:
        """A change to any of these needs a new connection."""
        address = self.host, self.port, self.private_allowed
        return self.site_id, address, self.tls, self.authority, self.username, self.password, self.topic

    @property
    def state(self) -> "Broker.State":
        if not self.enabled:
            return self.State.OFF
        if self.reported_at is None or timezone.now() - self.reported_at > timedelta(seconds=3 * HEARTBEAT_S):
            return self.State.UNSERVED
        return self.State.CONNECTED if self.connected else self.State.FAILING

    def name_in(self, topic: str) -> str:
        """What a message's topic calls its sender."""
        places = [place for place, level in enumerate(self.topic.split("/")) if level == "+"]
        return topic.split("/")[places[-1] if places else -1]

    def find(self, name: str) -> tuple[Sensor | None, float | None]:
        """The sensor of that name, and the period of its frames if one is set."""
        if device := self.devices.select_related("sensor").filter(name=name, sensor__site=self.site_id).first():
            return device.sensor, device.period_s
        return Sensor.objects.filter(site=self.site_id, slug=name).first(), None


class Device(models.Model):
    """For a device whose name in its topic is not its sensor's ID, or that does not say how long its frames are."""

    broker = models.ForeignKey(Broker, models.CASCADE, related_name="devices")
    name = models.CharField(_("name in the topic"), max_length=100, help_text=_("Such as esp8266-1234567."))
    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="+", verbose_name=_("sensor"))
    period_s = models.FloatField(
        _("interval (s)"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0.01), MaxValueValidator(3600)],
        help_text=_("For a device that does not send it."),
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["broker", "name"], name="one_device_a_name")]
        verbose_name = _("device")
        verbose_name_plural = _("devices")

    def __str__(self) -> str:
        return self.name
