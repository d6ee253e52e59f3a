"""`tierce up` on the database of the first release."""

import os
import sys

from tests.processes import first_release
from tests.product import Product, eventually, run
from tests.sensors import T0, stamp


def test_an_upgrade_keeps_frames_figures_tokens_access_and_streets(home):
    run("-m", first_release.__name__, command=[sys.executable], env={**os.environ, "TIERCE_HOME": str(home)})
    with Product(home) as product:

        def get(path, **query):
            headers = {"Authorization": f"Bearer {first_release.KEY}"}
            return product.http.get(f"/api/v1/{path}", params=query, headers=headers).raise_for_status().json()

        eventually(lambda: get("sensors/quay/summary")["pending_s"] == 0, 120)
        summary = get("sensors/quay/summary", start=stamp(T0 - 86_400), end=stamp(T0 + 9 * 86_400))
        figures = [summary[name] for name in ("covered_s", "laeq_db", "lamax_db", "lday_db", "lnight_db", "lceq_db")]
        assert figures == [1800, 59.03, 62, 59.03, 59.03, 59.03]
        assert get("sites/old/columns")["end_s"] == [first_release.STARTS_S[1] + 900]
        assert get("sites/old/streets", q="indes")["streets"][0]["sensors"][0]["sensor"] == "quay"
        assert product.http.get("/api/v1/sensors/quay/summary").status_code == 404

        batch = {"start": stamp(T0 + 1030), "period_s": 1, "bands_hz": [1000], "levels_db": [[50]]}
        headers = {"Authorization": f"Bearer {first_release.TOKEN}"}
        assert product.http.post("/api/v1/sensors/quay/frames", json=batch, headers=headers).status_code == 201
        eventually(lambda: get("sensors/quay/summary")["covered_s"] == 1801, 60)
        assert "Traceback" not in product.output
