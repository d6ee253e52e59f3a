"""Exports in each format, from the database to their last byte, with the comparison and the report after them.

Beside CSV stands pandas, which only writes the same rows once they are in memory.
"""

import argparse
import io
import os
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta

from benchmarks import reading
from ml.evaluation.report import Cell, Table

DAY_S, DAYS = 86_400, 62


def seed(slug: str, sensors: int, first_s: int, minutes_from_s: int) -> None:
    from apps.sensors.models import Sensor
    from apps.soundscape import recording, stored

    day = reading.analysed_day()
    reading.seed(slug, sensors, first_s, minutes_from_s, day)
    first = day[:1].copy()  # a sensor's history starts at its first stored minute
    first["time_s"] = first_s
    for key in Sensor.objects.filter(site__slug=slug).values_list("pk", flat=True):
        recording.write_minutes(stored.Seconds(first, (key << stored.SENSOR_SHIFT) + first["time_s"]))


def tables(sensors: int, minute_days: float) -> Iterator[Table]:
    import pandas as pd
    from django.test import Client

    from apps.reports.calendar import date_at, month_before
    from apps.sensors.models import Site
    from apps.sensors.stamps import iso

    end_s, recent_s = reading.END_S, reading.END_S - int(minute_days * 1440) * 60
    seed("town", sensors, end_s - DAYS * DAY_S, recent_s)
    client, site = Client(headers={"Host": "localhost"}), Site.objects.get()
    client.force_login(site.members.create(username="researcher"))

    def timed(path: str, query: dict[str, str]) -> tuple[float, bytes]:
        began = time.perf_counter()
        response = client.get(path, query)
        assert response.status_code == 200, response.content
        body = response.getvalue()
        return time.perf_counter() - began, body

    exports = {
        "Seconds of one sensor": {"step": "1", "start": iso(recent_s), "sensor": "town-0"},
        "Minutes of all sensors": {"step": "60", "start": iso(recent_s)},
        f"{DAYS} days of hours": {"step": "hour"},
        f"{DAYS} days of nights, with bands": {"step": "day", "period": "night", "bands": "true"},
    }
    table = Table(f"Exports of {sensors} sensors, in seconds")
    for name, query in exports.items():
        row: dict[str, Cell] = {}
        for suffix in ("parquet", "gpkg", "geojson", "csv"):
            row[suffix], body = timed(f"/api/v1/sites/town/export.{suffix}", query)
        frame, began = pd.read_csv(io.BytesIO(body)), time.perf_counter()
        frame.to_csv(io.StringIO(), index=False)
        table.rows[name] = {"Rows": len(frame), **row, "pandas, writing CSV only": time.perf_counter() - began}
    yield table

    today = date_at(site, end_s)
    month = f"{month_before(today):%Y-%m}"
    pages = {
        "Four weeks before and after": ("compare", {"sensor": "town-0", "date": str(today - timedelta(29))}),
        "A site's report": ("report", {"month": month}),
        "A sensor's report": ("report", {"month": month, "sensor": "town-0"}),
    }
    yield Table(
        "Pages, the quickest of three",
        {
            name: {"Seconds": min(timed(f"/sites/town/{page}/", query)[0] for _ in range(3))}
            for name, (page, query) in pages.items()
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensors", type=int, default=20)
    parser.add_argument("--minute-days", type=float, default=1, help="of seconds and minutes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tierce-benchmark-") as folder:
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        os.environ["TIERCE_HOME"] = f"{folder}/home"  # never a real installation
        from tierce.embedded.database import database

        with database():
            for table in tables(options.sensors, options.minute_days):
                print(table.markdown(), flush=True)


if __name__ == "__main__":
    main()
