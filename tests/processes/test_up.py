"""`tierce up`, each time in a state folder of its own."""

import os
import signal
import socket
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.product import Product, eventually, is_alive, run
from tests.sensors import T0, stamp


def add_sensor(product):
    product.run("site", "add", "town", "--timezone", "UTC", "--public")
    return product.run("sensor", "add", "one", "--site", "town", "--lat", 1, "--lon", 2).stdout.splitlines()[-1]


def send(product, token, second):
    batch = {"start": stamp(T0 + second), "period_s": 1, "levels_db": [[50] * 29]}
    return product.http.post("/api/v1/sensors/one/frames", json=batch, headers={"Authorization": f"Bearer {token}"})


def analysed(product):
    return product.http.get("/api/v1/sensors/one/summary").json().get("frames")


def test_data_outlives_ctrl_c_and_kill_9_and_nothing_is_left_running(home):
    with Product(home) as product:
        token, first_password = add_sensor(product), product.password
        assert send(product, token, 0).status_code == 201
        children = product.children()
        assert product.stop(signal.SIGINT) == 0
        assert not any(map(is_alive, children))
    assert "town" in product.run("site", "add", "town2", "--timezone", "UTC").stdout  # starts the database by itself
    with Product(home) as product:
        assert first_password not in product.output
        assert send(product, token, 1).status_code == 201
        for process in (psutil.Process(product.process.pid), product.child("postgres"), product.child("redis")):
            process.kill()
    with Product(home) as product:
        eventually(lambda: analysed(product) == 2)


def test_commands_share_a_database_that_one_of_them_started(home):
    env = os.environ | {"TIERCE_HOME": home.name}
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda n: run("site", "add", f"s{n}", "--timezone", "UTC", "--public", env=env, cwd=home.parent),
                range(3),
            )
        )
    with Product(home, env=env, cwd=home.parent) as product:  # by a relative path
        assert product.http.get("/sites/s2/").status_code == 200
        assert "ERROR" not in product.output


def test_defaults_are_closed(product):
    listening = {
        c.laddr.ip
        for child in product.children()
        if is_alive(child)
        for c in child.net_connections()
        if c.status == "LISTEN"
    }
    assert listening == {"127.0.0.1"}
    for name in ("secret_key", "postgres", "logs", "run/postgres", "run/redis.sock"):
        assert stat.S_IMODE((product.home / name).stat().st_mode) & 0o077 == 0


def test_a_second_start_and_a_taken_port_are_explained(product, home):
    assert "already running" in product.run("up", "--port", 0, succeeds=False).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = run(
            "up", "--port", taken.getsockname()[1], succeeds=False, env=product.env | {"TIERCE_HOME": str(home)}
        )
    assert "--port" in refusal.stderr


def test_a_long_closed_folder_and_a_public_address_work(tmp_path):
    home = tmp_path / ("a long name, with a comma " * 4) / "home"
    home.parent.mkdir(mode=0o700)
    with Product(home, env={"TIERCE_URL": "https://noise.example.org"}) as product:
        response = product.http.get("/sign-in/", headers={"Host": "noise.example.org", "X-Forwarded-Proto": "https"})
        assert "Secure" in response.headers["Set-Cookie"]
        assert "Strict-Transport-Security" in response.headers


def test_servers_of_ones_own_replace_the_embedded_ones(product, device, home):
    from tierce.home import database_url, redis_url

    with Product(home, env={"DATABASE_URL": database_url(), "REDIS_URL": redis_url()}) as second:
        device.send_level(T0, 50)
        device.settle()
        assert second.http.get(f"{device.path}/summary").json()["laeq_db"] == 50
        assert not (home / "postgres").exists()


@pytest.fixture
def town(home):
    with Product(home, "--demo") as product:
        yield product


def test_the_demo_town_lives_stays_small_and_can_be_removed(town, page):
    def sensors():
        return [
            feature["properties"] for feature in town.http.get("/api/v1/sites/demo/sensors.geojson").json()["features"]
        ]

    token = add_sensor(town)
    send(town, token, 0)
    eventually(lambda: sum(not sensor["stale"] and sensor["simulated"] for sensor in sensors()) == 40, 60)
    by_name = {sensor["name"]: sensor for sensor in sensors()}
    assert by_name["Linnet Park, pond"]["pleasantness"] > min(sensor["pleasantness"] for sensor in sensors()) + 2
    page.goto(f"{town.url}/sites/demo/")
    assert page.get_by_text("Simulated").is_visible()
    assert (
        "simulated"
        in town.run("sensor", "add", "real", "--site", "demo", "--lat", 0, "--lon", 0, succeeds=False).stderr
    )

    def covered_s(start_s, end_s):
        return town.http.get(
            "/api/v1/sensors/demo-01/summary", params={"start": stamp(start_s), "end": stamp(end_s)}
        ).json()["covered_s"]

    now_s = int(time.time()) - 10
    eventually(lambda: covered_s(now_s - 3500, now_s) == 3500, 240)
    hour_s = now_s // 3600 * 3600 - 3 * 3600
    eventually(lambda: covered_s(hour_s, hour_s + 3600) == 20, 240)
    assert town.http.get("/api/v1/sensors/demo-01/scene", params={"start": stamp(hour_s)}).status_code == 200
    thin = "from apps.demo.site import *; thin(demo_sensors()[0], {})"
    town.run("manage", "shell", "-c", thin.format(now_s + 3 * 3600))
    eventually(lambda: covered_s(now_s - 3500, now_s) <= 120)
    town.run("manage", "shell", "-c", thin.format(now_s + 9 * 86_400))
    assert covered_s(hour_s, hour_s + 3600) == 0

    town.run("demo", "remove")
    assert town.http.get("/api/v1/sites/demo/sensors.geojson").status_code == 404
    eventually(lambda: analysed(town) == 1)
