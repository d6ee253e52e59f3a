"""Whatever an address holds, the answer is a result or a refusal with its cause."""

import random

import pytest

from apps.soundscape.indicators import INDICATORS
from tests.sensors import T0, stamp, street

JUNK = ["", "\0", "-1", "0", "nan", "1e999", "9" * 30, "²", "<b>'\"", "é" * 300]
TIMES = [
    *("1970-01-01T00:00:00+14:00", "1970-01-01T00:00:00Z", "2199-12-31T23:59:59.999-12:00", "0001-01-01T00:00Z"),
    *(stamp(T0 + offset_s) for offset_s in (-40 * 86_400, -0.5, 1, 7, 3 * 86_400, 400 * 86_400)),
]
PERIOD = {"start": TIMES, "end": TIMES, "period": ["night", "day"], "days": ["weekends", "weekdays"]}
STEPS = ["1", "7", "900", "86400", "999999999", "hour", "day", "month", "whole"]
ESTIMATE = {**PERIOD, **{f"minus_{name}": values for name, values in PERIOD.items()}, "indicator": list(INDICATORS)}
EXPORT = {**PERIOD, "step": STEPS, "bands": ["true"], "sensor": ["{sensor}", "{empty}", ",", "{sensor},{sensor}"]}
COMPARISON = {
    "sensor": ["{sensor}", "{sensor}", "{empty}"],
    "date": ["2025-03-11", "2025-03-12", "1971-01-01", "2198-12-31"],
    "skip_days": ["1", "730"],
    "controls": ["none", "chosen", "suggested"],
    "control": ["{empty}", "{sensor}"],
    "period": PERIOD["period"],
    "days": PERIOD["days"],
}
REPORT = {"sensor": ["{sensor}", "{empty}"], "month": ["2025-03", "1971-01", "2198-12", "0000-01"]}
SENSOR, SITE = "/api/v1/sensors/{sensor}/", "/api/v1/sites/{site}/"
ADDRESSES = {
    **{SENSOR + name: PERIOD for name in ("summary", "events", "week", "usual", "spectrum", "exclusions")},
    SENSOR + "series": {**PERIOD, "step_s": STEPS},
    SENSOR + "history": {**PERIOD, "step": STEPS},
    **{SITE + name: PERIOD for name in ("columns", "sensors.geojson")},
    **{SITE + name: ESTIMATE for name in ("estimate", "estimate.gpkg")},
    **{SITE + f"export{suffix}": EXPORT for suffix in (".csv", ".gpkg", ".parquet", ".geojson")},
    SITE + "compare": COMPARISON,
    SITE + "report": REPORT,
    "/sites/{site}/compare/": COMPARISON,
    "/sites/{site}/report/": REPORT,
}


@pytest.mark.parametrize("address", ADDRESSES)
def test_odd_values_are_answered_or_explained(product, make_device, admin_key, address):
    device = make_device(timezone="Australia/Lord_Howe")
    empty, rng = make_device(device.site), random.Random(address)
    device.send(T0, street(8))
    device.send_level(T0 + 3 * 86_400, 50, 60)
    device.settle()
    names = {"site": device.site.slug, "sensor": device.slug, "empty": empty.slug}
    statuses = set()
    for _ in range(16):
        query = {
            name: rng.choice(JUNK if rng.random() < 0.1 else values).format(**names)
            for name, values in ADDRESSES[address].items()
            if rng.random() < 0.5 or (name in ("sensor", "date") and "compar" in address)
        }
        if rng.random() < 0.2:
            names["sensor"], names["empty"] = names["empty"], names["sensor"]
        headers = {"Authorization": f"Bearer {admin_key}"}
        response = product.http.get(address.format(**names), params=query, headers=headers)
        assert response.status_code in (200, 302, 400), (query, product.output[-3000:])
        if response.status_code == 400 and address.startswith("/api/"):
            assert response.json()["detail"]
        statuses.add(response.status_code)
    assert 200 in statuses
