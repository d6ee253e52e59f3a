"""The socket that the web server listens on, and the names that it answers to."""

import os
import socket

import psutil

from tierce.embedded.processes import ServerError

EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
UNREAD_S = 120


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ServerError(
            f"Cannot listen on {host} port {port}: {os.strerror(error.errno or 0)}. Try --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # or closing would wait for ever on a peer that reads nothing
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNREAD_S * 1000)
    return listener


def url_of(listener: socket.socket, host: str) -> str:
    return f"http://{_in_url(EVERY_ADDRESS.get(host, host))}:{listener.getsockname()[1]}"


def allow_own_names(host: str) -> None:
    """Before Django reads its settings."""
    os.environ["TIERCE_HOSTS"] = ",".join([os.environ.get("TIERCE_HOSTS", ""), *_own_names(host)])


def _own_names(host: str) -> list[str]:
    """The names by which others reach a server on this address."""
    if host not in EVERY_ADDRESS:
        return [_in_url(host)]
    addresses = [
        a for card in psutil.net_if_addrs().values() for a in card if a.family in (socket.AF_INET, socket.AF_INET6)
    ]
    name = socket.gethostname()
    return [
        _in_url(host),
        name,
        f"{name}.local",
        *(_in_url(address.address.partition("%")[0]) for address in addresses),
    ]


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
