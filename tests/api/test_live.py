"""Live messages, as a program receives them."""

import json

from websockets.sync.client import connect

from tests.sensors import just_now


def listen(product, site, query="", user=None):
    from django.test import Client

    headers = {}
    if user:
        (client := Client()).force_login(user)
        headers["Cookie"] = f"sessionid={client.cookies['sessionid'].value}"
    address = f"{product.url.replace('http', 'ws')}/ws/sites/{site.slug}?{query}"
    return connect(address, additional_headers=headers, proxy=None)


def until(socket, text):
    """The messages up to the first that holds this text."""
    messages = [socket.recv(30)]
    while text not in messages[-1]:
        messages.append(socket.recv(30))
    return messages


def test_both_forms_carry_a_change(product, device):
    with listen(product, device.site) as features, listen(product, device.site, "form=columns") as columns:
        device.send_level(just_now(5), 61.5, count=5)
        assert json.loads(until(features, "61.5")[-1])["features"][0]["properties"]["laeq_db"] == 61.5
        table = json.loads(until(columns, "61.5")[-1])["columns"]
        assert (table["sensor"], table["laeq_db"]) == ([device.slug], [61.5])


def test_outsiders_hear_of_a_private_sensor_only_as_it_leaves(product, make_device, make_user):
    shown = make_device()
    hidden, member = make_device(shown.site), make_user(sites=[shown.site])
    with (
        listen(product, shown.site, "form=columns") as outsider,
        listen(product, shown.site, "form=columns&anonymous=true", member) as embedded,
        listen(product, shown.site, "form=columns", member) as insider,
    ):
        hidden.sensor.public = False
        hidden.sensor.save()
        for socket in (outsider, embedded):
            until(socket, f'"removed":["{hidden.slug}"]')
        hidden.send_level(just_now(5), 77.7, count=5)
        until(insider, "77.7")
        shown.send_level(just_now(5), 44.4, count=5)
        for socket in (outsider, embedded):
            assert f'"{hidden.slug}"' not in "".join(until(socket, "[44.4]"))
