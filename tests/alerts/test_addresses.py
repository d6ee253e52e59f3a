"""The guard as a pure function: nothing here opens a connection."""

from ipaddress import IPv4Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.alerts.addresses import may_reach

PRIVATE = """0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.255.0.9 168.63.129.16 169.254.169.254
172.16.0.1 172.31.255.255 192.0.0.192 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 239.1.1.1 240.0.0.1 255.255.255.255
:: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 100::1 2001::1
2001:db8::1 2002:7f00:1:: fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 ff0e::1"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_no_private_address_may_be_reached(address):
    assert not may_reach(address)


@pytest.mark.parametrize("address", ["1.2.3.4", "172.32.0.1", "2a00::1", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4"])
def test_a_public_address_may(address):
    assert may_reach(address)


def test_the_operator_allows_a_network_and_no_other():
    allowed = ["10.1.0.0/16", "fd12::/16", "192.168.0.7"]
    assert all(may_reach(each, allowed) for each in ("10.1.2.3", "::ffff:10.1.2.3", "fd12::1", "192.168.0.7"))
    assert not any(may_reach(each, allowed) for each in ("10.2.0.1", "fd13::1", "192.168.0.8", "127.0.0.1"))


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_is_judged_the_same_in_any_form(address: IPv4Address):
    assert may_reach(f"::ffff:{address}") == may_reach(f"64:ff9b::{address}") == may_reach(str(address))
