"""Which addresses a webhook may reach. Staff choose its URL, and must not gain the server's view of the network."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_UNICAST = ip_network("2000::/3")  # no other IPv6 address is routed on the internet
_NAT64 = ip_network("64:ff9b::/96")
# Some releases of Python call these global: protocol assignments, tunnels that hide an IPv4 address, documentation,
# and the address at which Azure serves a machine's own configuration.
_SPECIAL = [
    ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20")
]


def may_reach(text: str, allowed: Sequence[str] = ()) -> bool:
    """Whether a numeric address is on the public internet, or in a network that the operator allows."""
    address = _destination(ip_address(text))
    if any(address in ip_network(network, strict=False) for network in allowed):
        return True
    if address.version == 6 and address not in _UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _SPECIAL)


def _destination(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Where packets end up: some IPv6 addresses are an IPv4 one in another form."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address
