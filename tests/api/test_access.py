import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from apps.sensors.models import ApiKey
from tests.sensors import T0, just_now, street


def as_user(user):
    return {"Authorization": f"Bearer {ApiKey.issue(user)}"}


def socket(product, site, **options):
    return connect(f"{product.url.replace('http', 'ws')}/ws/sites/{site.slug}", proxy=None, **options)


def changes(connection):
    return (
        message for message in map(json.loads, iter(lambda: connection.recv(15), None)) if message["type"] == "sensors"
    )


def test_a_private_site_shows_only_to_its_members(product, make_device, make_user):
    device = make_device(public=False)
    device.send(T0, street(10))
    device.settle()
    paths = [f"{device.path}/{resource}" for resource in ("summary", "series", "events", "frames", "scene", "typical")]
    paths += [f"/api/v1/sites/{device.site.slug}/{name}.geojson" for name in ("sensors", "basemap")]
    member, strangers = (
        as_user(make_user(sites=[device.site])),
        ({}, as_user(make_user()), {"Authorization": f"Bearer {device.token}"}),
    )
    for path in paths:
        allowed = product.http.get(path, headers=member)
        assert (allowed.status_code, "private" in allowed.headers["Cache-Control"]) == (200, True)
        assert [product.http.get(path, headers=headers).status_code for headers in strangers] == [404] * 3
    assert product.http.get(device.site.map_path).is_redirect
    assert device.site.slug not in product.http.get("/").text
    with pytest.raises(InvalidStatus):
        socket(product, device.site)


def test_an_open_socket_closes_when_its_site_turns_private(product, device):
    with socket(product, device.site) as connection:
        device.send_level(just_now(5), 50)
        assert next(message for message in changes(connection) if message["features"][0]["properties"]["laeq_db"] == 50)
        device.site.public = False
        device.site.save()
        device.send_level(just_now(2), 90)
        with pytest.raises(ConnectionClosed):
            for message in changes(connection):
                assert message["features"][0]["properties"]["laeq_db"] == 50


def test_another_sites_page_cannot_use_a_members_cookie(product, make_site, make_user, page, sign_in):
    site = make_site(public=False)
    sign_in(make_user(sites=[site]))
    cookies = {"Cookie": "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in page.context.cookies())}
    with socket(product, site, additional_headers=cookies, origin=product.url) as connection:
        assert json.loads(connection.recv(10))["type"] == "pulse"
    with pytest.raises(InvalidStatus):
        socket(product, site, additional_headers=cookies, origin="http://localhost:1")


def test_frames_under_a_second_need_the_permission_and_membership(device, make_user):
    device.send(T0, street(2))
    outsiders = ({}, as_user(make_user("read_fine_frames")), as_user(make_user(sites=[device.site])))
    for headers in outsiders:
        assert [
            device.get("frames", period_s=period_s, headers=headers).status_code for period_s in (0.125, 1.125, 1)
        ] == [403, 403, 200]
    assert (
        device.get(
            "frames", period_s=0.125, headers=as_user(make_user("read_fine_frames", sites=[device.site]))
        ).status_code
        == 200
    )


def test_a_visitor_learns_nothing_of_less_than_a_second(make_device):
    """Two sensors with the same seconds, and different frames in them, look the same from outside."""
    early, late = make_device(), make_device()
    early.send_level(T0, [80] + [40] * 7, 0.125, 16)
    late.send_level(T0, [40] * 7 + [80], 0.125, 16)
    assert early.summary()["lamax_db"] == 80
    for bounds in ((T0, T0 + 0.25), (T0 + 0.5, T0 + 1.125)):
        assert early.summary(*bounds, admin=False) == late.summary(*bounds, admin=False)
        assert early.get("frames", *bounds).json() == late.get("frames", *bounds).json()
    visitor = early.summary(admin=False)
    assert (visitor["lamax_db"], visitor["lamax_period_s"]) == (visitor["laeq_db"], 1)


def test_signing_in_is_rate_limited(product, device):
    assert 429 in {product.http.post("/admin/login/").status_code for _ in range(45)}


def test_an_unknown_host_name_is_refused_with_no_debug_page(product):
    response = product.http.get("/", headers={"Host": "elsewhere.example"})
    assert response.status_code == 400
    assert "Traceback" not in response.text
