import base64
import gzip
import re
import socket
import time
from urllib.parse import urlsplit

from django.template import Context, Template
from django.test import RequestFactory
from pytest import approx

from tests.live.devices import DNMS_HZ, RAIL_HZ, dnms_fields, dnms_json, dnms_line, laeq_of_flat, rail_document
from tests.product import eventually
from tests.sensors import T0

FORM = {"Content-Type": "application/x-www-form-urlencoded"}  # what the firmware calls its lines


def write(device, *lines, path="/write?db=dnms"):
    return device.http.post(path, content=b"\n".join(lines), headers=FORM, auth=("tierce", device.token))


def send_documents(device, body):
    return device.http.post(
        f"{device.path}/rail4earth", content=body, headers={"Authorization": f"Bearer {device.token}"}
    )


def test_a_token_fits_in_the_settings_of_stock_firmware(device):
    assert len(f"tierce:{device.token}") <= 63


def test_a_push_ends_as_it_arrives_and_a_retry_is_not_counted_twice(device):
    statuses = [write(device, dnms_json(dnms_fields()), path="/dnms").status_code for _ in range(2)]
    summary = device.summary(time.time() - 600, time.time() + 5)
    assert statuses == [201, 200]
    assert (summary["frames"], summary["covered_s"]) == (1, approx(145, abs=1))
    assert summary["laeq_db"] == approx(laeq_of_flat(40, DNMS_HZ), abs=0.1)


def test_the_stock_firmwares_laeq_alone_gives_levels(device):
    assert write(device, dnms_line(T0 + 145, {"DNMS_noise_LAeq": 54.3}, interval=145_000)).status_code == 204
    summary = device.summary(T0, T0 + 600)
    assert (summary["laeq_db"], summary["covered_s"]) == (54.3, 145)


def test_an_interval_that_is_not_sent_is_found_from_the_stamps_and_a_lost_line_stays_a_gap(device):
    for end_s in (0, 10.002, 19.999, 30, 50, 60):
        assert write(device, dnms_line(T0 + end_s)).status_code == 204
    assert write(device, dnms_line(T0 + 30), dnms_line(T0 + 50)).status_code == 204
    assert device.summary(T0, T0 + 60)["covered_s"] == approx(50, abs=0.01)


def test_the_path_can_give_the_interval_and_the_precision(device):
    line = dnms_line(None) + b" %d" % (T0 + 300)
    assert "before the year 2000" in write(device, line).json()["detail"]
    assert "`period_s`" in write(device, line, path="/write?precision=s&interval=300").json()["detail"]
    assert write(device, line, path="/write?precision=s&period_s=300").status_code == 204
    assert device.summary(T0 - 600, T0 + 600)["covered_s"] == 300


def test_bad_lines_cost_no_other(device):
    good = [dnms_line(T0 + second, interval=1000) for second in (1, 2, 3)]
    response = write(device, good[0], b"rubbish", dnms_line(5, interval=1000), *good[1:])
    assert (response.status_code, response.json()["stored"]) == (422, 3)
    assert [text[:22] for text in response.json()["refused"]] == ["Line 2: It is not line", "The frames start befor"]
    assert write(device, dnms_line(T0 + 1, dnms_fields(70), interval=1000)).status_code == 409


def test_a_line_is_stored_though_the_device_hangs_up_without_waiting(device, product):
    body, credentials = dnms_line(T0), base64.b64encode(f"user:{device.token}".encode())
    head = b"POST /write?db=dnms HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Basic %s\r\nContent-Length: %d\r\n\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(product.url).port)) as link:
        link.sendall(head % (credentials, len(body)) + body)
    eventually(device.sensor.blocks.exists)


def test_only_an_active_sensors_own_token_is_taken_and_none_is_logged(make_device, product, admin_key):
    device, other = make_device(), make_device()
    line = dnms_line(T0)
    assert product.http.post(f"/write?u=x&p={device.token}", content=line).status_code == 401
    for authorization in ("Basic !", "Basic /w==", "Basic Og==", f"Bearer {admin_key}", f"Bearer {device.token}x"):
        assert product.http.post("/write", content=line, headers={"Authorization": authorization}).status_code == 401
    assert write(other, rail_document(T0), path=f"{device.path}/rail4earth").status_code == 401
    assert write(device, b"rubbish").status_code == 400
    device.sensor.state = "paused"
    device.sensor.save(update_fields=["state"])
    assert write(device, line).status_code == 403
    assert not device.sensor.blocks.exists() and device.token not in product.output


def test_a_rail4earth_file_is_stored_as_it_is_and_sending_it_twice_changes_nothing(device):
    jitters_s = (0, 0.03, -0.02, 0.01, 0.04, 0)
    documents = [rail_document(T0 + 10 * index + jitter_s) for index, jitter_s in enumerate(jitters_s)]
    file = b"".join(gzip.compress(document + b"\n") for document in documents)
    assert send_documents(device, documents[2]).json()["stored"] == 80
    first, second = send_documents(device, file), send_documents(device, file)
    assert (first.status_code, first.json()["stored"], first.json()["resent"]) == (201, 400, 80)
    assert (second.status_code, second.json()["resent"]) == (200, 480)
    summary = device.summary(T0, T0 + 60)
    assert (summary["frames"], summary["covered_s"]) == (480, 60)
    assert summary["laeq_db"] == approx(laeq_of_flat(40, RAIL_HZ), abs=0.06)


def test_a_document_repeated_in_other_words_or_cut_short_does_no_harm(device):
    response = send_documents(
        device, b"\n".join([rail_document(T0), rail_document(T0, note=1), rail_document(T0 + 10)[:900]])
    )
    assert (response.status_code, response.json()["stored"], response.json()["resent"]) == (422, 80, 80)
    assert "Line 3: It is not valid JSON" in response.json()["detail"]


def test_the_settings_shown_for_a_dnms_work_as_they_stand(device, product):
    request = RequestFactory().get("/", headers={"Host": urlsplit(product.url).netloc})
    template = Template("{% load gateways %}{% device_settings sensor token %}")
    shown = template.render(Context({"request": request, "sensor": device.sensor, "token": device.token}))
    settings = dict(re.findall(r'influxdb_(\w+) = "(.*)";', shown))
    address = "http://{server}:{port}{pfad}".format(**settings)
    assert product.http.post(address, content=dnms_line(T0), auth=(settings["user"], settings["passwort"])).is_success
    assert device.summary(T0 - 600, T0)["covered_s"] == 150 and len(settings["pfad"]) <= 49
