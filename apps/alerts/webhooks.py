"""Signed POSTs to an address that staff chose.

This uses `http.client` on a socket of our own: it follows no redirect, reads no proxy from the environment, and
cannot look the name up a second time and get another answer.
"""

import base64
import hmac
import secrets
import socket
import ssl
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

import httpx
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from apps.alerts.addresses import PrivateAddressError, connect, validate_host
from apps.alerts.failures import DeliveryError, RefusedError

TIMEOUT_S = 10.0  # for the whole exchange
PORTS = {"http": 80, "https": 443}
SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def sign(secret: str, key: str, time_s: int, body: bytes) -> str:
    """As the Standard Webhooks specification does, so that its libraries can check it."""
    signed = f"{key}.{time_s}.".encode() + body
    digest = hmac.digest(base64.b64decode(secret.removeprefix(SECRET_PREFIX)), signed, "sha256")
    return "v1," + base64.b64encode(digest).decode()


def validate_url(text: str) -> None:
    try:
        url = httpx.URL(text)
        sound = url.scheme in PORTS and url.host and (url.port is None or 0 < url.port < 2**16)
    except (httpx.InvalidURL, UnicodeError):
        sound = False
    if not sound:
        raise ValidationError(_("Give an address that starts with https:// or http://."))
    validate_host(url.host)


def post(address: str, key: str, secret: str, body: bytes) -> None:
    url, now_s = httpx.URL(address), int(time.time())
    host = url.raw_host.decode()
    headers = {
        "Host": url.netloc.decode(),
        "User-Agent": "Tierce",
        "Content-Type": "application/json",
        "webhook-id": key,
        "webhook-timestamp": str(now_s),
        "webhook-signature": sign(secret, key, now_s, body),
    }
    if url.userinfo:
        headers["Authorization"] = "Basic " + base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    deadline = time.monotonic() + TIMEOUT_S
    try:
        with connect(host, url.port or PORTS[url.scheme], TIMEOUT_S) as plain, plain.dup() as handle:
            # A timeout bounds each read only, and an answer can come a byte at a time.
            watchdog = threading.Timer(deadline - time.monotonic(), _cut, [handle])
            watchdog.start()
            try:
                secure = url.scheme == "https"
                with ssl.create_default_context().wrap_socket(plain, server_hostname=host) if secure else plain as line:
                    client = HTTPConnection(host)
                    client.sock = line
                    client.request("POST", url.raw_path.decode(), body, headers)
                    with client.getresponse() as response:  # its body is never read
                        status = response.status
            finally:
                watchdog.cancel()
        if time.monotonic() >= deadline:  # headers that were cut short look complete
            raise TimeoutError
    except PrivateAddressError as error:
        raise RefusedError(str(error)) from None
    except (OSError, HTTPException, UnicodeError) as error:
        raise DeliveryError(_explain(error, host, late=time.monotonic() >= deadline)) from None
    if 300 <= status < 400:
        raise RefusedError(_("It answered with a redirect, which is not followed. Give the final address."))
    if not 200 <= status < 300:
        raise DeliveryError(_("It answered with the status %(status)s.") % {"status": status})


def _cut(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def _explain(error: Exception, host: str, *, late: bool) -> str:
    if late or isinstance(error, TimeoutError):
        return _("It did not answer within %(seconds)s s.") % {"seconds": f"{TIMEOUT_S:g}"}
    if isinstance(error, socket.gaierror | UnicodeError):
        return _("The name %(host)s is not known.") % {"host": host}
    if isinstance(error, ssl.SSLCertVerificationError):
        return _("Its certificate is not trusted: %(reason)s") % {"reason": error.verify_message}
    if isinstance(error, OSError) and error.strerror:
        return _("The connection failed: %(reason)s.") % {"reason": error.strerror}
    return _("It did not answer in HTTP.")
