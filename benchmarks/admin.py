"""The admin with a large network, and what alerts and the fleet's checks cost with a live one."""

import re
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import click
import numpy as np

from benchmarks.product import add_sensors, query, scratch
from ml.evaluation.report import Table
from tierce.embedded.database import database

MINUTES = 61


def _measure(work: Callable[[], Any], runs: int = 1) -> dict[str, Any]:
    from django.db import connection

    times_ms, statements = [], []

    def count(execute: Any, sql: Any, *rest: Any) -> Any:
        statements.append(1)
        return execute(sql, *rest)

    with connection.execute_wrapper(count):
        for _ in range(runs):
            statements.clear()
            began = time.perf_counter()
            answer = work()
            times_ms.append(1000 * (time.perf_counter() - began))
            assert getattr(answer, "status_code", 200) in (200, 302)
    return {"ms": round(median(times_ms)), "Queries": len(statements)}


def pages(count: int) -> Table:
    from django.contrib.auth.models import User
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.test import Client

    from apps.alerts.troubles import survey

    sensor = add_sensors("large", count)[0][0]
    query("UPDATE sensors_sensor SET last_heard = now() + (id % 10 - 1) * interval '1 hour'")  # a tenth are silent
    survey(sensor.site.sensors.all(), int(time.time()))
    query("ANALYZE")
    client, table = Client(SERVER_NAME="127.0.0.1"), Table(f"The admin with {count:,} sensors, without HTTP")
    client.force_login(User.objects.create_superuser("benchmark"))
    for name, path in {
        "Fleet": "fleet/",
        "Sensors": "sensors/sensor/",
        "A search of them": "sensors/sensor/?q=large-77",
        "One sensor": f"sensors/sensor/{sensor.pk}/change/",
        "Sites": "sensors/site/",
        "A new alert rule": "alerts/rule/add/",
        "Export as CSV": "fleet/sensors.csv",
        "Export as GeoJSON": "fleet/sensors.geojson",
    }.items():
        table.rows[name] = _measure(partial(client.get, f"/admin/{path}"), 5)
    copy = client.get("/admin/fleet/sensors.csv").content.replace(b"large-", b"copy-")
    form: dict[str, Any] = {}

    def preview() -> None:
        text = client.post("/admin/fleet/import/", {"file": SimpleUploadedFile("copy.csv", copy)}).text
        form.update(re.findall(r'name="(rows|plan)" value="(.*?)"', text))

    table.rows["Preview of as many new ones"] = _measure(preview)
    table.rows["Their import"] = _measure(lambda: client.post("/admin/fleet/import/", form))
    assert sensor.site.sensors.count() == 2 * count
    return table


def rounds(count: int) -> Table:
    from apps.alerts import checking, troubles
    from apps.alerts.models import Rule
    from apps.ingest.storing import store
    from apps.sensors.models import Site
    from apps.soundscape.analysis import analyse_pending
    from apps.soundscape.models import Latest, Minute
    from ml.acoustics.bands import STANDARD_HZ
    from ml.acoustics.frames import US, Frames

    first = add_sensors("live", count)[0][0]
    site, sites, end_s = first.site, Site.objects.filter(slug="live"), int(time.time()) // 60 * 60
    levels_db = np.random.default_rng(0).normal(45, 4, (60 * MINUTES, len(STANDARD_HZ)))
    store(first, Frames.of((end_s - 60 * MINUTES) * US, US, STANDARD_HZ, "Z", levels_db))
    while analyse_pending():
        pass
    others = (
        f"sensors_sensor other WHERE own.sensor_id = {first.pk} AND other.site_id = {site.pk} AND other.id > {first.pk}"
    )
    for model in (Minute, Latest):  # every sensor heard the same hour
        names = ", ".join(str(field.column) for field in model._meta.concrete_fields if field.name != "sensor")
        name = model._meta.db_table
        query(f"INSERT INTO {name} (sensor_id, {names}) SELECT other.id, {names} FROM {name} own, {others}")
    query(
        "INSERT INTO ingest_block (sensor_id, start_us, end_us, shift_us, data) "
        f"SELECT other.id, start_us, end_us, 0, '' FROM ingest_block own, {others}"
    )
    query(f"UPDATE sensors_sensor SET last_heard = now() WHERE site_id = {site.pk}; ANALYZE")
    for fields in ({"limit_db": 80}, {"kind": "source", "source": "siren"}, {"kind": "trouble"}):
        Rule.objects.create(site=site, name="Rule", emails="officer@town.test", **fields)

    def check() -> None:
        checking.check(sites, end_s)

    def survey() -> None:
        troubles.survey(site.sensors.all(), end_s)

    table, states = (
        Table(f"Checks of {count:,} live sensors, with three rules"),
        Latest.objects.filter(sensor__site=site),
    )
    states.update(end_s=end_s - 60)
    table.rows["The first round of new rules"] = _measure(check)
    table.rows["A round with nothing new, every 10 s"] = _measure(check, 3)
    states.update(end_s=end_s)
    table.rows["A round with a new minute of each"] = _measure(check)
    Rule.objects.create(site=site, name="All", emails="officer@town.test", limit_db=30, minutes=1)
    table.rows["A round in which each begins an episode"] = _measure(check)

    def survey_all() -> None:
        for _ in range(0, count, troubles.ROUND_SENSORS):
            survey()

    table.rows["Searching each one's last hour, every 10 minutes"] = _measure(survey_all)
    table.rows["Finding the silent and the wrongly timed, every 20 s"] = _measure(survey, 3)
    assert site.rules.get(name="All").episodes.count() == count
    return table


@click.command(context_settings={"show_default": True})
@click.option("--sensors", default=10_000, help="In the admin.")
@click.option("--live", default=2000, help="Under alert rules.")
def main(sensors: int, live: int) -> None:
    with scratch(), database():  # no worker runs, so nothing is sent
        print(pages(sensors).markdown(), flush=True)
        print(rounds(live).markdown())


if __name__ == "__main__":
    main()
