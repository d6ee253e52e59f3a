"""Commands that bring live frames in."""

import os
import signal
from contextlib import suppress
from typing import TextIO
from urllib.parse import unquote, urlsplit

import click

from agent.cli import main as agent
from tierce.cli.options import django

PORTS = {"mqtts": 8883, "mqtt": 1883}


@click.group()
def mqtt() -> None:
    """Subscribe to MQTT brokers. The admin does the same, and more."""


@mqtt.command()
@click.argument("address")
@click.option("--site", "slug", required=True, metavar="SLUG", help="It can write to this site's sensors only.")
@click.option("--topic", default="tierce/+", show_default=True, help="The last + stands for a sensor's ID.")
@click.option("--ca-file", type=click.File(errors="replace"), help="The certificate that signed the broker's own.")
def add(address: str, slug: str, topic: str, ca_file: TextIO | None) -> None:
    """Add the broker at ADDRESS, such as mqtts://user@mqtt.example.org:8883, or change it.

    mqtt:// is without TLS. The user's password is asked for, or taken from TIERCE_MQTT_PASSWORD.
    """
    try:
        url = urlsplit(address)
        port = url.port or PORTS[url.scheme]
    except (ValueError, KeyError):
        url = urlsplit("")
    if url.scheme not in PORTS or not url.hostname or url.path.strip("/"):
        raise click.UsageError("The address must be like mqtts://user@mqtt.example.org:8883. The topic is --topic.")
    password = unquote(url.password or "") or os.environ.get("TIERCE_MQTT_PASSWORD", "")
    if url.username and not password:
        password = click.prompt("Password", default="", hide_input=True, show_default=False)
    with django():
        from apps.gateways.models import Broker
        from apps.sensors.models import Site

        if (site := Site.objects.filter(slug=slug, simulated=False).first()) is None:
            raise click.ClickException(f"There is no site {slug} for real sensors. `tierce site add` makes one.")
        which = {"site": site, "host": url.hostname, "port": port, "topic": topic}
        broker = Broker.objects.filter(**which).first() or Broker(**which)
        broker.enabled, broker.tls, broker.authority = True, url.scheme == "mqtts", ca_file.read() if ca_file else ""
        broker.username, broker.password = unquote(url.username or ""), password
        broker.private_allowed = True  # whoever runs commands here has the server's view of the network already
        broker.full_clean()
        broker.save()
        click.echo(f"Broker {broker.pk}, {broker}, is set up for {slug}. `tierce mqtt list` shows how it fares.")


@mqtt.command("list")
def list_() -> None:
    """Show each broker's state, last error and last refusal."""
    with django():
        from apps.gateways.models import Broker

        for broker in (brokers := Broker.objects.select_related("site")):
            click.echo(f"{broker.pk}  {broker}  {broker.site.slug}  {broker.topic}  {broker.state.label}")
            click.echo(f"    {broker.messages} messages, {broker.refusals} refusals")
            for name in ("error", "refusal"):
                if text := getattr(broker, name):
                    click.echo(f"    Last {name}, at {getattr(broker, f'{name}_at'):%F %T} UTC: {text}")
        if not brokers:
            click.echo("There is no broker. `tierce mqtt add` adds one.")


@mqtt.command()
@click.argument("number", type=click.IntRange(1, 2**62))
def remove(number: int) -> None:
    """Stop subscribing to a broker, by its number in the list. Its sensors and their frames stay."""
    with django():
        from apps.gateways.models import Broker

        if not Broker.objects.filter(pk=number).delete()[0]:
            raise click.ClickException(f"There is no broker {number}. `tierce mqtt list` shows them.")
        click.echo(f"Broker {number} is removed.")


@mqtt.command()
def run() -> None:
    """Be the subscriber to every broker. `tierce up` runs this when there is one."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), django():
        from apps.gateways.subscribing import serve

        serve()


COMMANDS = [agent, mqtt]
