"""docker/, as far as it runs with no engine: Compose reads its file, and Caddy serves its own on loopback."""

import json
import os
import socket
import ssl
import subprocess
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from tests.api.test_live import until
from tests.conftest import PASSWORD
from tests.operating.servers import roles, try_signing_in
from tests.product import eventually, on_a_thread, run
from tests.sensors import just_now
from tierce.celery import QUEUES
from tierce.cli import main
from tierce.embedded.programs import installed
from tierce.home import database_url, redis_url

DOCKER = Path(__file__).parent.parent / "docker"
SECRETS = {"TIERCE_URL": "https://noise.example.org", "TIERCE_SECRET_KEY": "k" * 64, "POSTGRES_PASSWORD": "p@ss/word"}


@pytest.fixture(scope="module")
def tools():
    return on_a_thread(installed, "docker-tools", ["docker-compose", "caddy"], "Compose and Caddy") / "bin"


def test_compose_reads_the_file_and_wants_every_secret(tools):
    def read(env, **options):
        arguments = ["--env-file", DOCKER / "env.example", "-f", DOCKER / "compose.yaml", "config", "--format", "json"]
        return run(*arguments, command=[tools / "docker-compose"], env=env, **options)

    for name in SECRETS:
        assert name in read(SECRETS | {name: ""}, succeeds=False).stderr
    services = json.loads(read(SECRETS).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    commands = [each["command"] for each in services.values() if each.get("build", {}).get("target") == "tierce"]
    for name, *arguments in commands:
        main.commands[name].make_context(name, arguments)
    assert {queue for name, *queues in commands if name == "worker" for queue in queues} == set(QUEUES)


def test_pages_frames_and_sockets_pass_the_tls_proxy(tools, device, make_user, tmp_path):
    from django.conf import settings

    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"https://localhost:{probe.getsockname()[1]}"
    env = os.environ | {"DATABASE_URL": database_url(), "REDIS_URL": redis_url(), "TIERCE_URL": url}
    env |= {"TIERCE_SECRET_KEY": settings.SECRET_KEY, "FORWARDED_ALLOW_IPS": "*", "TIERCE_ACCESS_LOG": "1"}
    loopback = "admin off\ndebug\ndefault_bind 127.0.0.1\nauto_https disable_redirects"
    (tmp_path / "Caddyfile").write_text((DOCKER / "Caddyfile").read_text().replace("admin off", loopback))
    root = tmp_path / "caddy/pki/authorities/local/root.crt"
    with roles(tmp_path, env, ["serve", "--port", "0"]) as (web,), (tmp_path / "caddy.log").open("w") as log:
        own = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
        own |= {"TIERCE_URL": url, "TIERCE_WEB_HOST": "127.0.0.1", "TIERCE_WEB_PORT": web.url.rpartition(":")[2]}
        caddy = subprocess.Popen([tools / "caddy", "run"], cwd=tmp_path, env=own, stderr=log)
        try:
            eventually(lambda: "certificate obtained" in Path(log.name).read_text() or caddy.poll(), 60)
            assert caddy.poll() is None, Path(log.name).read_text()
            trust = ssl.create_default_context(cafile=root)
            headers = {"Origin": url, "X-Forwarded-For": "192.0.2.1"}
            device.http = client = httpx.Client(
                base_url=url, verify=trust, headers=headers, trust_env=False, timeout=60
            )
            answer = try_signing_in(client, make_user().username, PASSWORD)
            assert answer.status_code == 302
            assert all("Secure" in cookie for cookie in answer.headers.get_list("Set-Cookie"))
            assert "Strict-Transport-Security" in answer.headers
            with connect(f"{url.replace('http', 'ws')}/ws/sites/{device.site.slug}", ssl=trust, proxy=None) as live:
                device.send_level(just_now(5), 61.5, count=5)
                until(live, "61.5")
            assert httpx.get(f"{web.url}/sign-in/", trust_env=False).headers["Location"] == f"{url}/sign-in/"
            assert httpx.get(f"{web.url}/healthz?workers=false", trust_env=False).status_code == 200
            web.process.terminate()
            web.process.wait()
            refusal = client.post(f"/write?p={device.token}", auth=("", device.token))
            assert (refusal.status_code, refusal.headers["Retry-After"], *refusal.json()) == (503, "5", "detail")
        finally:
            caddy.terminate()
            caddy.wait()
    assert "/write?[hidden]" in Path(log.name).read_text()
    assert device.token not in Path(log.name).read_text()
    assert "192.0.2.1" not in web.log.read_text()  # a caller cannot choose its own address
