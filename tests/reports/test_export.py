"""A researcher downloads summaries. Each format is read back by something other than what wrote it."""

import csv
import io
import json
import socket
import sqlite3
import struct
import time
import tracemalloc
from contextlib import closing
from datetime import datetime
from itertools import pairwise

import duckdb
import httpx
import numpy as np
import pyogrio
import pytest
from django.contrib.gis.geos import Point
from playwright.sync_api import expect
from pytest import approx

from apps.ingest.storing import store
from apps.reports import pacing
from apps.reports.exports import rows
from apps.reports.exports.formats import FORMATS
from apps.reports.exports.plan import Export
from apps.sensors.stamps import iso
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import US, Frames
from tests.product import eventually
from tests.reports.town import add_sensor, exclude, moment, paris_s, settle, store_levels
from tests.sensors import street

SUNDAY_S, MONDAY_S = paris_s(2025, 10, 26), paris_s(2025, 10, 27)  # that Sunday has 25 hours
SCENE_S, MOVED_S = MONDAY_S + 9 * 3600, MONDAY_S + 1800
NAME = '=HYPERLINK("x"), Café\n2'
PATH = "/api/v1/sites/exported/export"


@pytest.fixture(scope="module")
def town(new_site):
    site = new_site("exported", name="Portville")
    long = add_sensor(site, "long", NAME)
    long.place(moment(MOVED_S), position=Point(-3.35, 47.74), calibration_db=1.5)
    exclude(long, MONDAY_S + 7200, MONDAY_S + 7800)
    store_levels(long, SUNDAY_S, np.arange(40, 70).repeat(2), 1800)
    store(add_sensor(site, "scene", "Quay", 300), Frames.of(SCENE_S * US, US // 8, STANDARD_HZ, "Z", street(120)))
    store_levels(add_sensor(site, "hidden", "A Garden", 500, public=False), MONDAY_S, [70], 60)
    settle(site)
    return site


def point(wkb):
    order, kind, *coordinates = struct.unpack("<BIdd", wkb)
    assert (order, kind) == (1, 1)
    return coordinates


def read_csv(path, metadata):
    columns = {column["name"]: column for column in metadata["tableSchema"]["columns"]}
    kinds = {"double": float, "integer": int, "string": str, "datetime": datetime.fromisoformat}
    with path.open(encoding="utf-8", newline="") as file:
        found = list(csv.DictReader(file, strict=True))
    assert list(found[0]) == list(columns)
    found = [{name: kinds[columns[name]["datatype"]](v) if v else None for name, v in row.items()} for row in found]
    assert all(not row["name"].startswith("=") for row in found)
    units = {name: column.get("schema:unitText") for name, column in columns.items()}
    return [row | {"name": row["name"].removeprefix("'")} for row in found], units, metadata["notes"][0]["sensors"]


def read_geojson(path, _):
    collection = json.loads(path.read_bytes())
    found = [feature["properties"] for feature in collection["features"]]
    assert [f["geometry"]["coordinates"] for f in collection["features"]] == [[r["lon"], r["lat"]] for r in found]
    assert pyogrio.read_info(path, force_feature_count=True)["features"] == len(found)
    return list(map(with_times, found)), units_of(collection["metadata"]), collection["metadata"]["sensors"]


def read_gpkg(path, _):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT table_name, srs_id FROM gpkg_contents").fetchall() == [("summaries", 4326)]
        comments = dict(database.execute("SELECT column_name, description FROM gpkg_data_columns"))
        database.row_factory = sqlite3.Row
        found = list(map(dict, database.execute("SELECT * FROM summaries ORDER BY fid")))
    assert comments["laeq_db"].endswith("[dB(A)]")
    assert all(point(row.pop("geom")[8:]) == [row["lon"], row["lat"]] and row.pop("fid") for row in found)
    metadata = pyogrio.read_info(path)["layer_metadata"]
    units = units_of({"columns": json.loads(metadata["columns"])})
    return list(map(with_times, found)), units, json.loads(metadata["sensors"])


def read_parquet(path, _):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET enable_geoparquet_conversion = false")
        metadata = dict(database.execute("SELECT key, value FROM parquet_kv_metadata(?)", [str(path)]).fetchall())
        database.execute(
            """SELECT * REPLACE (epoch("start") AS "start", epoch("end") AS "end") FROM read_parquet(?)""", [str(path)]
        )
        names = [column[0] for column in database.description]
        found = [dict(zip(names, row, strict=True)) for row in database.fetchall()]
    found = [row | {name: moment(row[name]) for name in ("start", "end")} for row in found]
    column = json.loads(metadata[b"geo"])["primary_column"]
    assert all(point(row.pop(column)) == [row["lon"], row["lat"]] for row in found)
    return found, units_of(json.loads(metadata[b"tierce"])), json.loads(metadata[b"tierce"])["sensors"]


def with_times(row):
    return row | {name: datetime.fromisoformat(row[name]) for name in ("start", "end")}


def units_of(description):
    return {column["name"]: column["unit"] for column in description["columns"]}


READERS = {"csv": read_csv, "geojson": read_geojson, "gpkg": read_gpkg, "parquet": read_parquet}


@pytest.fixture
def download(http, town, tmp_path):
    """The rows, the units, and the description of the sensors."""

    def download(suffix="csv", headers=None, **query):
        response = http.get(f"{PATH}.{suffix}", params=query, headers=headers)
        assert response.status_code == 200, response.text
        (path := tmp_path / f"export.{suffix}").write_bytes(response.content)
        described = response.links.get("describedby")
        return READERS[suffix](path, described and http.get(described["url"], headers=headers).json())

    return download


@pytest.mark.parametrize("query", [{"bands": "true"}, {"step": 10}])  # the second is more than one batch
def test_every_format_holds_the_same_rows_and_description(download, query):
    first, *others = (download(suffix, **query) for suffix in FORMATS)
    assert all(other == first for other in others)
    found, units, sensors = first
    assert len(found) == (32 if "bands" in query else 30 * 360 + 12)
    assert (units["laeq_db"], units["presence_birds"], units["covered_s"]) == ("dB(A)", "share, 0 to 1", "s")
    assert [placement["calibration_db"] for placement in sensors[0]["placements"]] == [0, 1.5]
    assert found[0]["name"] == NAME and found[-1]["model"]


def test_rows_follow_the_local_clock_the_placement_and_exclusions(download):
    found = download(sensor="exported-long")[0]
    assert [row["local_start"][11:16] for row in found[:5]] == ["00:00", "01:00", "02:00", "02:00", "03:00"]
    split = [(row["laeq_db"], row["covered_s"], row["lon"], row["calibration_db"]) for row in found[25:27]]
    assert split == [(65, 1800, -3.36, 0), (66.5, 1800, -3.35, 1.5)]
    assert (found[28]["covered_s"], found[28]["excluded_s"], found[28]["coverage"]) == (3000, 600, 0.8333)
    assert found[0]["presence_traffic"] is None

    day = download(sensor="exported-long", step="day", start="2025-10-26", end="2025-10-27")[0]
    assert [(row["covered_s"], row["coverage"]) for row in day] == [(25 * 3600, 1)]
    assert day[0]["laeq_db"] == approx(10 * np.log10(np.mean(10 ** (np.arange(40, 65) / 10))), abs=0.01)


@pytest.mark.parametrize("step", [1, 7, 60, 900, 5000, "hour", "day", "month", "whole"])
@pytest.mark.parametrize("when", [{}, {"period": "night", "days": "weekdays"}])
def test_any_resolution_adds_up_to_the_summary_of_its_period(download, http, step, when):
    query = {"start": iso(MONDAY_S - 4321), "end": iso(MONDAY_S + 8765), **when}
    found = download("parquet", step=step, sensor="exported-long", **query)[0]
    summary = http.get("/api/v1/sensors/exported-long/summary", params=query).json()
    covered_s, levels_db = np.array([(row["covered_s"], row["laeq_db"] or 0) for row in found]).T
    assert (covered_s.sum(), sum(row["excluded_s"] for row in found)) == (summary["covered_s"], 600)
    assert 10 * np.log10(np.average(10 ** (levels_db / 10), weights=covered_s)) == approx(summary["laeq_db"], abs=0.011)
    assert all(one["end"] == other["start"] for one, other in pairwise(found))
    assert len(found) <= http.get(PATH, params={"step": step, "sensor": "exported-long", **query}).json()["rows"] + 1


def test_seconds_have_their_bands_and_tell_visitors_nothing_finer(download, as_admin):
    query = {"step": 1, "sensor": "exported-scene", "bands": "true"}
    found, fine = download(**query)[0], download(headers=as_admin, **query)[0]
    sent_db = 10 * np.log10(np.mean(10 ** (street(120).reshape(120, 8, -1) / 10), axis=1))
    assert [row["band_31_5_hz_db"] for row in found] == approx(sent_db[:, 2], abs=0.06)
    assert all(row["lamax_db"] == row["laeq_db"] and 0 <= row["presence_traffic"] <= 1 for row in found)
    assert {row["lamax_period_s"] for row in fine} == {0.125}
    assert "pleasantness" not in found[0]


def test_private_sensors_are_exported_only_to_insiders(download, http, as_admin):
    assert "hidden" not in repr(download("geojson")) and "hidden" not in repr(download("csv"))
    assert "hidden" in repr(download("geojson", as_admin))
    assert http.get(f"{PATH}.csv?sensor=exported-hidden").status_code == 400


def test_a_period_with_no_data_is_a_valid_empty_file(http, town, tmp_path):
    files = {suffix: http.get(f"{PATH}.{suffix}?end=2001-01-01").raise_for_status().content for suffix in FORMATS}
    (tmp_path / "empty.gpkg").write_bytes(files["gpkg"])
    assert pyogrio.read_info(tmp_path / "empty.gpkg")["features"] == 0
    assert json.loads(files["geojson"])["features"] == []
    assert files["csv"].count(b"\n") == 1
    (tmp_path / "empty.parquet").write_bytes(files["parquet"])
    assert read_parquet(tmp_path / "empty.parquet", None)[0] == []


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("step=0.125", "`step`"),
        ("step=0", "`step`"),
        ("start=2025-10-26T10:00", "no time zone"),
        ("start=2025-02-30", "`start`"),
        ("start=2025-10-27&end=2025-10-26", "after the start"),
        ("bands=maybe", "`bands`"),
    ],
)
def test_a_bad_question_names_its_fault(http, town, query, cause):
    response = http.get(f"{PATH}.csv?{query}")
    assert (response.status_code, cause in response.json()["detail"]) == (400, True)


def test_limits_refuse_at_once_and_say_what_to_do(http, make_site, as_admin):
    site = make_site()
    for slug, days in (("month", 40), ("years", 800)):
        store_levels(add_sensor(site, slug), [MONDAY_S - days * 86_400, MONDAY_S], [50, 50])
    settle(site)
    path = f"/api/v1/sites/{site.slug}/export.csv?step=60&sensor={site.slug}-"
    assert "41 days of single seconds, and the limit is 31" in http.get(f"{path}month").json()["detail"]
    assert "sign in" in http.post(f"{path}years").json()["detail"]
    assert "the limit is 2000" in http.get(f"{path}years&step=1", headers=as_admin).json()["detail"]
    assert http.get(f"{path}month", headers=as_admin).text.count("\n") == 3


def test_a_visitor_is_held_to_a_rate(http, town):
    answers = [http.get(PATH) for _ in range(2 * pacing.RATES[False].count + 1)]  # a new minute may start among them
    assert {answer.status_code for answer in answers} == {200, 429}


@pytest.mark.usefixtures("http")
def test_slow_readers_cannot_take_more_than_their_places(product, town, as_admin):
    # New connections: a used one may lead to the other web process, or have a buffer that swallows the whole file.
    narrow = httpx.HTTPTransport(socket_options=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)])
    http, path = httpx.Client(base_url=product.url, transport=narrow, timeout=60), f"{PATH}.csv?step=1"
    with http, http.stream("GET", path) as one, http.stream("GET", path) as two:
        assert (one.status_code, two.status_code) == (200, 200)
        refused = http.get(f"{PATH}.csv")
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
        assert http.get(f"{PATH}.csv", headers=as_admin).status_code == 200
    again = f"{product.url}{PATH}.csv"
    eventually(lambda: time.sleep(0.5) or httpx.get(again, trust_env=False).status_code == 200)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_stream_that_fails_midway_does_not_read_as_whole(town, suffix):
    export, sent = Export(town, town.sensors.all(), {}, fine=False), []

    def failing():
        yield from rows.batches(export)
        raise OSError("The database went away.")

    with pytest.raises(OSError, match="went away"):
        sent.extend(FORMATS[suffix].write(failing(), export.describe()))
    if suffix in ("gpkg", "parquet"):
        assert not sent
        return
    with pytest.raises((csv.Error, json.JSONDecodeError)):
        text = b"".join(sent).decode()
        json.loads(text) if suffix == "geojson" else list(csv.reader(io.StringIO(text), strict=True))


def test_a_download_that_fails_midway_breaks_its_connection(http, make_site):
    store_levels(sensor := add_sensor(site := make_site(), "damaged"), MONDAY_S, [50] * 4, 3600)
    settle(site)
    sensor.minutes.filter(start_s=MONDAY_S + 12_000).update(seconds=b"damaged")
    with http.stream("GET", f"/api/v1/sites/{site.slug}/export.csv?step=1") as response:
        assert response.status_code == 200
        with pytest.raises(httpx.RemoteProtocolError):
            response.read()


def test_memory_does_not_grow_with_the_export(town):
    def peak(hours):
        export = Export(town, town.sensors.all(), {"step": "1", "end": iso(SUNDAY_S + hours * 3600)}, fine=False)
        tracemalloc.start()
        lines = sum(piece.count(b"Z,") for piece in FORMATS["csv"].write(rows.batches(export), export.describe()))
        assert lines == 2 * hours * 3600
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    assert peak(24)[0] < 1.2 * peak(6)[0]


def test_a_period_outside_the_data_still_ends_after_it_starts(http, town):
    for query in ("start=2030-01-01", "end=2001-01-01"):
        plan = http.get(f"{PATH}?{query}").json()
        assert (plan["rows"], plan["pending_s"], plan["start"] < plan["end"]) == (0, 0, True)


def test_a_job_makes_the_same_file_for_its_maker_alone(http, town, as_admin):
    job = http.post(f"{PATH}.csv?step=60", headers=as_admin).raise_for_status().json()
    files = eventually(lambda: http.get(job["url"], headers=as_admin).json()["files"], 60)
    table, metadata = (http.get(file["url"], headers=as_admin) for file in files)
    assert table.content == http.get(f"{PATH}.csv?step=60", headers=as_admin).content
    assert metadata.json()["url"] == files[0]["name"]
    assert http.get(files[0]["url"]).status_code == 404


def test_a_visitors_file_is_withdrawn_when_its_sensor_turns_private(http, device):
    device.send_level(MONDAY_S, 50)
    device.settle()
    job = http.post(f"/api/v1/sites/{device.site.slug}/export.parquet").raise_for_status().json()
    (file,) = eventually(lambda: http.get(job["url"]).json()["files"], 60)
    assert http.get(file["url"]).status_code == 200
    device.sensor.public = False
    device.sensor.save()
    assert http.get(file["url"]).status_code == http.get(job["url"]).status_code == 404


def test_the_command_writes_the_same_rows_and_replaces_nothing(product, download, tmp_path):
    (folder := tmp_path / "out").mkdir()
    arguments = ("export", "exported", "--out", folder / "nights.csv", "--step", "day", "--period", "night", "--public")
    product.run(*arguments, "--bands")
    metadata = json.loads((folder / "nights.csv-metadata.json").read_bytes())
    assert read_csv(folder / "nights.csv", metadata) == download(step="day", period="night", bands="true")
    assert "exists" in product.run(*arguments, succeeds=False).stderr
    assert len(list(folder.iterdir())) == 2


def test_a_researcher_downloads_a_small_file_and_then_a_large_one(page, accessible, http, town, tmp_path):
    page.goto(f"/sites/exported/export/?sensor=exported-long&start={iso(SUNDAY_S + 3 * 3600)}")  # the second 02:00
    expect(page.get_by_label("From")).to_have_value("2025-10-26T02:00")
    page.get_by_label("GeoPackage").check()
    expect(page.locator("#plan dd").first).to_have_text("27")
    accessible()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download").click()
    saved.value.save_as(path := tmp_path / saved.value.suggested_filename)
    assert path.name == "exported-long_2025-10-26_2025-10-27_hour.gpkg"
    assert read_gpkg(path, None)[0][0]["laeq_db"] == 43

    page.get_by_role("button", name="All the data").click()
    page.get_by_label("One row for").select_option("10")
    page.get_by_label("Parquet").check()
    expect(page.get_by_text("The server prepares")).to_be_visible()
    with page.expect_download(timeout=60_000) as saved:
        page.get_by_role("button", name="Download").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
    assert len(read_parquet(saved.value.path(), None)[0]) == 30 * 360
    page.reload()
    expect(page.get_by_role("link", name=saved.value.suggested_filename)).to_be_visible()
    expect(page.get_by_label("Parquet")).to_be_checked()

    page.get_by_role("button", name="Yesterday").click()
    expect(page.get_by_text("These sensors have no data in this period.")).to_be_visible()
    expect(page.get_by_role("button", name="Download")).to_be_disabled()
