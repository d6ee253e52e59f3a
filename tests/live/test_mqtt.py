import json
import signal
from contextlib import contextmanager

import numpy as np
import pytest
import trustme

from apps.gateways.models import Broker
from ml.acoustics.binary import write_binary
from ml.acoustics.frames import US, Frames
from tests.live.devices import dnms_line, rail_document
from tests.live.mosquitto import PASSWORD, USER, free_port
from tests.product import Product, eventually, is_alive
from tests.sensors import T0, stamp


def batch(second):
    return json.dumps({"start": stamp(T0 + second), "period_s": 1, "bands_hz": [1000], "levels_db": [[50]]})


def fresh(broker):
    return Broker.objects.get(pk=broker.pk)


def frames(device):
    return device.summary(T0 - 3600, T0 + 3600)["frames"]


@pytest.fixture(scope="module")
def kept_running(product):
    """The subscriber's process is started once for all these tests, and ends when no broker is left."""
    from apps.sensors.models import Site

    site = Site.objects.create(slug="kept-running", timezone="UTC")
    assert not (product.home / "pids/mqtt").exists()
    Broker.objects.create(site=site, host="127.0.0.1", port=free_port())
    yield
    site.delete()
    eventually(lambda: not (product.home / "pids/mqtt").exists())


@pytest.fixture
def add_broker(mosquitto, kept_running):
    added = []

    def add(site, **fields):
        usual = {"host": "127.0.0.1", "port": mosquitto.tls_port, "authority": mosquitto.authority}
        usual |= {"username": USER, "password": PASSWORD, "private_allowed": True}
        added.append(Broker.objects.create(site=site, **usual | fields))
        if not fields.keys() - {"topic"}:
            eventually(lambda: fresh(added[-1]).state == "connected", 90)
        return added[-1]

    yield add
    Broker.objects.filter(pk__in=[broker.pk for broker in added]).delete()


def test_every_format_comes_in_over_tls_and_no_bad_message_holds_up_the_rest(mosquitto, add_broker, make_device):
    ours = make_device()
    named, paused, elsewhere = make_device(ours.site), make_device(ours.site), make_device()
    paused.sensor.state = "paused"
    paused.sensor.save(update_fields=["state"])
    broker = add_broker(ours.site)
    broker.devices.create(name="raspi-1", sensor=named.sensor, period_s=60)
    broker.devices.create(name="raspi-2", sensor=elsewhere.sensor)
    topic = f"tierce/{ours.slug}"
    bad = [
        *((topic, payload) for payload in (b"", b"\xff\0", b"{", b"TRC1", b"\x1f\x8b", batch(10**9))),
        *((f"tierce/{name}", batch(0)) for name in (elsewhere.slug, "raspi-2", paused.slug, "nobody")),
    ]
    binary = write_binary(Frames.of((T0 + 1) * US, US, [1000], "Z", np.array([[50.0]])))
    good = [(topic, batch(0)), (topic, batch(0)), (topic, binary), (topic, rail_document(T0 + 10))]
    mosquitto.publish(*bad, *good, ("tierce/raspi-1", dnms_line(T0)))
    eventually(lambda: mosquitto.acknowledged == 15)
    assert (frames(ours), named.summary(T0 - 600, T0)["covered_s"]) == (82, 60)
    assert not elsewhere.sensor.blocks.exists() and not paused.sensor.blocks.exists()
    eventually(lambda: (fresh(broker).messages, fresh(broker).refusals) == (15, 10))


def test_a_backlog_over_the_rate_limit_is_stored_whole(mosquitto, add_broker, device):
    add_broker(device.site, topic="town/+/levels")
    mosquitto.publish(*((f"town/{device.slug}/levels", batch(second)) for second in range(600)))
    eventually(lambda: mosquitto.acknowledged == 600, 90)
    assert frames(device) == 600


def test_it_comes_back_after_the_broker_and_follows_a_change_of_topic(mosquitto, add_broker, device):
    broker = add_broker(device.site)
    mosquitto.stop()
    eventually(lambda: fresh(broker).state == "failing")
    mosquitto.start()
    mosquitto.publish((f"tierce/{device.slug}", batch(0)))  # whether or not it is back yet
    eventually(device.sensor.blocks.exists, 60)
    Broker.objects.filter(pk=broker.pk).update(topic="other/#")
    eventually(lambda: fresh(broker).subscribed == "other/#")
    mosquitto.publish((f"tierce/{device.slug}", batch(1)), (f"other/street/{device.slug}", batch(2)))
    eventually(lambda: frames(device) == 2)
    assert "Received UNSUBSCRIBE" in mosquitto.log and fresh(broker).refusals == 0


def test_each_reason_for_not_connecting_is_named(mosquitto, add_broker, device, product):
    mistakes = [
        ({"password": "a wrong one"}, "refuses the connection: Not authorized"),
        ({"authority": ""}, "certificate is not trusted"),
        ({"authority": trustme.CA().cert_pem.bytes().decode()}, "certificate is not trusted"),
        ({"host": "localhost"}, "Hostname mismatch"),
        ({"port": mosquitto.port}, "Is this the broker's port for TLS?"),
        ({"tls": False}, "Does this port want TLS"),
        ({"private_allowed": False}, "127.0.0.1 is a private address"),
        ({"private_allowed": False, "host": "localhost"}, "localhost is a private address"),
        ({"port": free_port()}, "cannot be reached: Connection refused"),
    ]
    for broker, cause in [(add_broker(device.site, **fields), cause) for fields, cause in mistakes]:
        assert cause in eventually(lambda broker=broker: fresh(broker).error, 90)
        assert fresh(broker).state == "failing"
    assert PASSWORD not in product.output and "a wrong one" not in product.output


@contextmanager
def no_database(product):
    product.process.send_signal(signal.SIGSTOP)  # or it would start another at once
    try:
        (postgres := product.child("postgres")).send_signal(signal.SIGINT)
        eventually(lambda: not is_alive(postgres))
        yield
    finally:
        product.process.send_signal(signal.SIGCONT)


def test_nothing_is_acknowledged_before_its_commit_so_an_outage_and_a_crash_lose_nothing(mosquitto, home):
    def stored():
        answer = product.http.get("/api/v1/sensors/quay/summary", params={"start": stamp(T0), "end": stamp(T0 + 99)})
        return answer.is_success and answer.json()["frames"]

    def publish_unheard(seconds, qos):
        mosquitto.publish(*(("tierce/quay", batch(second)) for second in seconds), qos=qos)
        eventually(lambda: mosquitto.log.count("Sending PUBLISH to tierce") > seconds[10])
        eventually(lambda: product.output.count("messages wait") > qos)  # once an outage
        assert not mosquitto.acknowledged

    with Product(home, env={"TIERCE_MQTT_PASSWORD": PASSWORD}) as product:
        product.run("site", "add", "town", "--timezone", "UTC", "--public")
        product.run("sensor", "add", "quay", "--site", "town", "--lat", 47, "--lon", -3)
        address = f"mqtts://{USER}@127.0.0.1:{mosquitto.tls_port}"
        product.run("mqtt", "add", address, "--site", "town", "--ca-file", mosquitto.folder / "ca.pem")
        eventually(lambda: "Sending SUBACK" in mosquitto.log, 90)
        with no_database(product):
            publish_unheard(range(30), qos=0)  # which the broker does not keep
        eventually(lambda: stored() == 30, 90)
        with no_database(product):
            publish_unheard(range(30, 60), qos=1)
            product.child("mqtt").kill()
            mosquitto.stop()
            mosquitto.start()
        eventually(lambda: stored() == 60 and mosquitto.acknowledged == 30, 90)
        assert "town  tierce/+  Connected" in product.run("mqtt", "list").stdout
        product.run("mqtt", "remove", 1)
        eventually(lambda: not (home / "pids/mqtt").exists())


def test_staff_set_up_a_broker_and_see_how_it_fares(
    mosquitto, add_broker, make_device, make_user, page, sign_in, accessible
):
    def save(button="_continue"):
        with page.expect_navigation():
            page.locator(f"[name={button}]").click()

    device, elsewhere = make_device(), make_device()
    theirs = add_broker(elsewhere.site, enabled=False)
    sign_in(make_user("add_broker", "change_broker", sites=[device.site], is_staff=True))
    page.goto("/admin/gateways/broker/add/")
    assert page.get_by_label("Site").locator("option").all_inner_texts()[1:] == [device.site.name]
    page.get_by_label("Site").select_option(label=device.site.name)
    typed = {"Host": "127.0.0.1", "Port": mosquitto.tls_port, "User name": USER, "Password": PASSWORD, "Topic": "a/#/b"}
    for label, text in {**typed, "Certificate authority": "not one"}.items():
        page.get_by_label(label).fill(str(text))
    save()
    assert "# must come last" in page.content() and "not a certificate" in page.content()
    assert "127.0.0.1 is a private address" in page.content() and not page.locator("[name=private_allowed]").count()
    for label, text in {
        "Host": "localhost",
        "Topic": "a/+",
        "Password": PASSWORD,
        "Certificate authority": mosquitto.authority,
    }.items():
        page.get_by_label(label).fill(text)
    save()
    broker = device.site.brokers.get()
    assert "private address" in eventually(lambda: fresh(broker).error, 90)
    device.site.brokers.update(host="127.0.0.1", private_allowed=True)  # as an administrator would
    eventually(lambda: fresh(broker).state == "connected", 90)
    mosquitto.publish(("a/<b>esp8266-7", dnms_line(T0)))
    eventually(lambda: fresh(broker).refusals)
    page.reload()
    assert page.locator(".field-status .readonly").inner_text() == "Connected"
    assert "'<b>esp8266-7': The site has no sensor" in page.locator(".field-last_refusal").inner_text()
    assert "broker's password" not in page.content().replace("&#x27;", "'")
    assert page.locator("[name=devices-__prefix__-sensor] option").all_text_contents()[1:] == [device.slug]
    accessible()

    page.get_by_label("Port").fill(str(mosquitto.port))
    save()
    assert "Type the password again" in page.content()
    page.get_by_label("Port").fill(str(mosquitto.tls_port))
    page.get_by_label("Switched on").uncheck()
    save("_save")
    assert page.locator("#result_list .field-status").all_inner_texts() == ["Switched off"]
    assert (fresh(broker).password, fresh(broker).private_allowed) == (PASSWORD, True)
    page.goto(f"/admin/gateways/broker/{broker.pk}/change/")
    page.get_by_label("Host").fill("localhost")
    page.get_by_label("Password").fill(PASSWORD)
    save()
    assert (fresh(broker).host, fresh(broker).private_allowed) == ("localhost", False)
    page.goto(f"/admin/gateways/broker/{theirs.pk}/change/")
    assert "Perhaps it was deleted" in page.content()


def test_an_administrator_may_use_a_private_address(mosquitto, device, make_user, page, sign_in):
    sign_in(make_user(is_staff=True, is_superuser=True))
    page.goto("/admin/gateways/broker/add/")
    page.get_by_label("Site").select_option(str(device.site.pk))
    page.get_by_label("Switched on").uncheck()
    page.get_by_label("Host").fill("127.0.0.1")
    page.get_by_label("Port").fill(str(mosquitto.tls_port))
    with page.expect_navigation():
        page.locator("[name=_save]").click()
    assert device.site.brokers.get().private_allowed


def test_those_who_may_only_look_do_not_see_the_password(add_broker, device, make_user, page, sign_in):
    broker = add_broker(device.site, enabled=False, password="hidden-word")
    sign_in(make_user("view_broker", sites=[device.site], is_staff=True))
    page.goto(f"/admin/gateways/broker/{broker.pk}/change/")
    assert "Switched off" in page.content() and "hidden-word" not in page.content()
