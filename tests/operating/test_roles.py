"""The commands of docker/compose.yaml, on servers that they did not start."""

import json
import re
import time
from contextlib import closing

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from tests.api.test_live import until
from tests.operating.servers import roles, signed_in
from tests.product import eventually, run
from tests.sensors import T0, just_now, stamp, street, write_frames

TOKEN = "a-token-for-the-scraper"


def scrape(client):
    text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).raise_for_status().text
    assert "secret-" not in text
    families = text_string_to_metric_families(text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_two_web_servers_and_two_workers_with_no_shared_disk_serve_one_site(servers, tmp_path):
    env = servers | {"TIERCE_METRICS_TOKEN": TOKEN, "TIERCE_ACCESS_LOG": "1"}
    assert "tierce migrate" in run("serve", "--port", 0, env=env, succeeds=False).stderr
    run("migrate", env=env)
    run("site", "add", "secret-town", "--timezone", "UTC", env=env)
    token = run("sensor", "add", "secret-1", "--site", "secret-town", "--lat", 1, "--lon", 2, env=env).stdout.split()[
        -1
    ]
    password = re.search(r"\b[0-9a-f]{20}\b", run("admin", "chief", env=env).stdout)[0]
    serve, sensor = ["serve", "--port", "0"], "/api/v1/sensors/secret-1"
    workers = ["worker", "analysis", "listening"], ["worker", "analysis", "jobs", "learning", "scheduled"]
    with (
        roles(tmp_path, env, serve, serve, *workers) as started,
        closing(signed_in(started[0].url, "chief", password)) as one,
        httpx.Client(base_url=started[1].url, cookies=one.cookies, trust_env=False, timeout=60) as two,
    ):
        eventually(lambda: two.get("/healthz").is_success, 300)
        cookie = {"Cookie": f"sessionid={one.cookies['sessionid']}"}
        first, second = (f"{web.url.replace('http', 'ws')}/ws/sites/secret-town" for web in started[:2])
        with (
            connect(first, additional_headers=cookie, proxy=None) as a,
            connect(second, additional_headers=cookie, proxy=None) as b,
        ):
            start_s, levels = just_now(20), street(20)
            for number, web in enumerate((one, two, two)):  # the last is a re-send
                part = levels[80 * (number % 2) :][:80].tolist()
                batch = {"start": stamp(start_s + 10 * (number % 2)), "period_s": 0.125, "levels_db": part}
                answer = web.post(f"{sensor}/frames", json=batch, headers={"Authorization": f"Bearer {token}"})
                assert answer.status_code == (201, 201, 200)[number]
            for socket in (a, b):
                until(socket, '"frames":160')
            eventually(lambda: scrape(one)["tierce_websockets",] == 2)

        def scene(web):
            answer = web.get(f"{sensor}/scene", params={"start": stamp(start_s + 5)}).raise_for_status()
            return answer.status_code == 200 and answer.content

        assert eventually(lambda: scene(one), 120) == scene(two)

        def ended(job):
            eventually(lambda: two.get(job["url"]).json()["state"] in ("done", "failed"), 120)

        data = write_frames(tmp_path / "walk.csv", levels, start_s=T0).read_bytes()
        csrf = {"X-CSRFToken": one.cookies["csrftoken"]}
        form = {"sensor": "secret-1", "files": json.dumps([{"name": "walk.csv", "size": len(data)}])}
        job = one.post("/admin/upload/jobs", data=form, headers=csrf).raise_for_status().json()
        two.put(f"{job['url']}/files/0/0", content=data, headers=csrf).raise_for_status()
        ended(job)
        one.post(f"/admin/upload/jobs/{job['id']}", data={"store": 1}, headers=csrf).raise_for_status()
        ended(job)
        eventually(lambda: [web.get(f"{sensor}/summary").json()["frames"] for web in (one, two)] == [320, 320], 120)

        for web in (one, two):
            eventually(lambda web=web: scrape(web).get(("tierce_request_seconds_count", "frames")) == 3)
            assert scrape(web)["tierce_requests_total", "frames", "201"] == 2
        eventually(lambda: scrape(two)["tierce_websockets",] == 0)
        assert scrape(two)["tierce_tasks_total", "success", "apps.soundscape.tasks.analyse"] > 0
        assert one.get("/metrics").status_code == 401

        for path in (f"/write?db=x&u=me&p={token}", "/dnms?p=an-older-password", f"/{token}", f"/write?p={token[9:]}"):
            one.post(path, content=b"x", auth=("me", token))
            one.get(path, headers={"Host": "wrong.invalid"})
        time.sleep(0.2)
    logs = "".join(role.log.read_text() for role in started)
    assert "POST /write?[hidden]" in logs
    assert not [secret for secret in (token[9:], "an-older-password", password, TOKEN) if secret in logs]


def test_processes_refuse_to_start_without_a_shared_secret_or_a_known_queue(servers):
    assert "TIERCE_SECRET_KEY" in run("worker", "jobs", env=servers | {"TIERCE_SECRET_KEY": ""}, succeeds=False).stderr
    assert "scheduled" in run("worker", "beat", env=servers, succeeds=False).stderr


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("DATABASE_URL", "postgis://me:s3cr/3t@db.invalid/x"),
        ("REDIS_URL", "redis://:s3cr#3t@redis.invalid"),
        ("EMAIL_URL", "submision://me:s3cr3t@mail.invalid"),
    ],
)
def test_a_servers_address_that_is_wrong_is_named_without_its_password(product, name, url):
    refusal = run("migrate", env=product.env | {name: url}, succeeds=False).stderr
    assert name in refusal and "s3cr" not in refusal


def test_the_checks_for_deployment_are_clean_and_include_the_schema(product):
    env = product.env | {"TIERCE_URL": "https://noise.example.org", "DJANGO_ALLOW_ASYNC_UNSAFE": ""}
    assert "no issues" in run("manage", "check", "--deploy", "--fail-level", "WARNING", env=env).stdout


def test_metrics_are_off_by_default(product, admin_key):
    for key in ("", admin_key):
        assert product.http.get("/metrics", headers={"Authorization": f"Bearer {key}".strip()}).status_code == 404


def test_a_traceback_is_logged_without_its_secrets():
    import logging

    from tierce.logs import Formatter

    error = OSError("postgis://me:s3cr@t@db/x, Bearer s3cr3t0123456789abc, tierce_k_s3cr3t, /write?db=x&p=s3cr3t")
    text = Formatter().format(logging.makeLogRecord({"msg": "Failed", "exc_info": (OSError, error, None)}))
    assert text.endswith("OSError: postgis://[hidden]@db/x, Bearer [hidden] [hidden], /write?[hidden]")
