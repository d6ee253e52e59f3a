import re
from datetime import UTC, datetime
from uuid import uuid4

import httpx
import pytest

from apps.ratings.models import Rating, Survey
from tests.sensors import T0, street


@pytest.fixture
def site(make_site):
    site = make_site(name="Port Marie")
    Survey.objects.create(site=site, scenes=True)
    return site


@pytest.fixture
def visitor(product):
    with httpx.Client(base_url=product.url, timeout=60) as client:
        yield client


@pytest.fixture
def answer(visitor):
    """Sends the form on site or, given the page of a scene, that one."""

    def answer(device, scene=None, headers=None, **fields):
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', scene.text)) if scene else {}
        path = f"/sensors/{device.slug}/rate/{'scene/' if scene else ''}"
        return visitor.post(path, data={"ticket": str(uuid4()), **hidden, **fields}, headers=headers)

    return answer


@pytest.fixture
def rated():
    """Stores a rating of the three minutes from T0 for each value of pleasantness."""

    def rated(device, values, kind="on_site", start_s=T0, **others):
        period = {"day": datetime.fromtimestamp(start_s, UTC).date(), "start_s": start_s, "end_s": start_s + 180}
        Rating.objects.bulk_create(
            Rating(sensor=device.sensor, kind=kind, pleasantness=value, **period, **others) for value in values
        )

    return rated


@pytest.fixture(scope="session")
def minute():
    return street(60)


@pytest.fixture
def town(site, make_device, minute, rated):
    """Four places, 6 dB apart, whose visitors are kinder than the default."""
    devices = []
    for number, name in enumerate(("Botanic Garden", "Market Square", "Harbour Road", "Station")):
        devices.append(device := make_device(site, name, position=(-3.36 + number / 100, 47.75)))
        assert device.send(T0, minute + 6 * number).status_code == 201
        rated(device, [value - number for value in (8, 9, 9, 10, 10)] * 3, calmness=8 - number, traffic=3, birds=6)
    for device in devices:
        device.settle()
    return devices
