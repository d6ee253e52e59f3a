"""Connecting to a webhook or a broker. Staff choose its host, and must not gain the server's view of the network."""

import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

_UNICAST = ip_network("2000::/3")  # no other IPv6 address is routed on the internet
_NAT64 = ip_network("64:ff9b::/96")
# Some releases of Python call these global: protocol assignments, tunnels that hide an IPv4 address, documentation,
# and the address at which Azure serves a machine's own configuration.
_SPECIAL = [
    ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20")
]


class PrivateAddressError(Exception):
    pass


def validate_host(host: str) -> None:
    """What can be told without looking the name up. The address is judged again at each connection."""
    with suppress(ValueError):  # the host is a name
        if not may_reach(host, settings.WEBHOOK_NETWORKS):
            raise ValidationError(_private(host))


def connect(host: str, port: int, timeout_s: float) -> socket.socket:
    """The name is looked up once, so it cannot pass with one address and then lead to another."""
    deadline = time.monotonic() + timeout_s
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    if not all(may_reach(str(place[0]), settings.WEBHOOK_NETWORKS) for *_kind, place in found):
        raise PrivateAddressError(_private(host))
    failure: OSError = TimeoutError()
    for number, (family, kind, protocol, _name, place) in enumerate(found):
        try:
            with socket.socket(family, kind, protocol) as line:
                # An address that never answers leaves time for the next.
                line.settimeout(max(deadline - time.monotonic(), 0.001) / min(len(found) - number, 3))
                line.connect(place)
                line.settimeout(timeout_s)
                return line.dup()
        except OSError as error:
            failure = error
    raise failure


def may_reach(text: str, allowed: Sequence[str] = ()) -> bool:
    """Whether a numeric address is on the public internet, or in a network that the operator allows."""
    address = _destination(ip_address(text))
    if any(address in ip_network(network, strict=False) for network in allowed):
        return True
    if address.version == 6 and address not in _UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _SPECIAL)


def _private(host: str) -> str:
    return _(
        "%(host)s is a private address. The server's operator can allow its network in TIERCE_WEBHOOK_NETWORKS."
    ) % {"host": host}


def _destination(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Where packets end up: some IPv6 addresses are an IPv4 one in another form."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address
