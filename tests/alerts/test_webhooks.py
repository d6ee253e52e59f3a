"""Every connection here goes to a server that the test started on loopback."""

import base64
import hashlib
import hmac
import itertools
import socket
import ssl
import time

import pytest
import trustme
from django.core.exceptions import ValidationError
from django.test import override_settings

from apps.alerts import webhooks
from apps.alerts.failures import DeliveryError, RefusedError
from tests.alerts.receivers import Hook

SECRET = webhooks.new_secret()


def post(url):
    webhooks.post(url, "key-1", SECRET, b"{}")


@pytest.fixture
def lookups(monkeypatch):
    """Every name is 127.0.0.1, and no resolver is asked."""
    asked = []

    def look_up(host, port, **_):
        asked.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return asked


def test_a_post_is_signed_and_its_name_is_looked_up_once(hook, lookups):
    post(f"http://me:p%40ss@hooks.test:{hook.server_port}/a b?c=é")
    (request,) = hook.requests
    signed = f"key-1.{request.headers['webhook-timestamp']}.{{}}".encode()
    digest = hmac.new(base64.b64decode(SECRET[6:]), signed, hashlib.sha256).digest()
    assert request.headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert (request.headers["Host"], request.path) == (f"hooks.test:{hook.server_port}", "/a%20b?c=%C3%A9")
    assert lookups == ["hooks.test"]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_by_default_however_it_is_written(hook, host):
    with override_settings(WEBHOOK_NETWORKS=[]), pytest.raises(RefusedError, match="TIERCE_WEBHOOK_NETWORKS"):
        post(f"http://{host}:{hook.server_port}/")
    assert hook.connections == 0


def test_the_form_refuses_what_it_can_tell_at_once(hook):
    webhooks.validate_url(hook.url)
    for url in ("ftp://hooks.test/", "hooks.test", "http://", "http://hooks.test:99999/", "http://a.test/\r\nX: y"):
        with pytest.raises(ValidationError, match="starts with https"):
            webhooks.validate_url(url)
    with override_settings(WEBHOOK_NETWORKS=[]), pytest.raises(ValidationError, match="private address"):
        webhooks.validate_url(hook.url)


def test_a_redirect_is_not_followed(hook):
    hook.answer = 307
    with pytest.raises(RefusedError, match="redirect"):
        post(hook.url)
    assert hook.connections == 1


def test_a_proxy_in_the_environment_is_not_used(hook, monkeypatch):
    proxy = Hook()
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    post(hook.url)
    proxy.close()
    assert (hook.connections, proxy.connections) == (1, 0)


def test_an_answer_that_drips_is_cut_off_and_an_endless_body_is_not_read(hook, monkeypatch):
    def endless(head):
        def answer(handler):
            handler.wfile.write(head)
            for _ in itertools.count():
                handler.wfile.write(b"x")
                time.sleep(0.02)

        return answer

    hook.answer = endless(b"HTTP/1.1 200 OK\r\n\r\n")
    post(hook.url)
    monkeypatch.setattr(webhooks, "TIMEOUT_S", 0.5)
    hook.answer = endless(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    with pytest.raises(DeliveryError, match="did not answer within"):
        post(hook.url)


def test_what_a_server_answers_is_never_shown(hook):
    hook.answer = lambda handler: handler.wfile.write(b"internal banner\r\n")
    with pytest.raises(DeliveryError, match=r"^It did not answer in HTTP\.$"):
        post(hook.url)


def test_a_certificate_must_be_trusted_and_be_for_the_name(hook, lookups, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("hooks.test").configure_cert(context)
    secure = Hook(context)
    with pytest.raises(DeliveryError, match="certificate"):
        post(f"https://hooks.test:{secure.server_port}/")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with pytest.raises(DeliveryError, match="certificate"):
        post(f"https://other.test:{secure.server_port}/")
    post(f"https://hooks.test:{secure.server_port}/")
    secure.close()
    assert len(secure.requests) == 1
