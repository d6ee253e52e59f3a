import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import orjson
import pyogrio
import pyogrio.raw
import pytest
import shapely
from django.contrib.gis.geos import Point

from apps.sensors.models import Sensor
from apps.streets import shapes, shelf
from tests.sensors import T0, just_now, stamp
from tests.streets.town import feature, position, streets, write_geojson

SPOTS = [(200, 30, 68), (30, 200, 67), (100, 440, 50), (400, 60, 49), (450, 400, 51)]
FIRST, SECOND = ({"start": stamp(T0 + n * 60), "end": stamp(T0 + n * 60 + 60)} for n in (0, 1))


@pytest.fixture
def site(make_site, load_into, tmp_path):
    load_into(site := make_site(), write_geojson(tmp_path / "a.geojson", streets()), credit="The town")
    return site


@pytest.fixture
def get(product, admin_key):
    def get(site, resource, admin=False, **query):
        headers = {"Authorization": f"Bearer {admin_key}"} if admin else {}
        return product.http.get(f"/api/v1/sites/{site.slug}/{resource}", params=query, headers=headers)

    return get


@pytest.fixture
def measure(make_device):
    """Sensors that hear their level for a minute, and 6 dB less in the next."""

    def measure(site, spots=SPOTS, start_s=T0):
        devices = [make_device(site, position=position(x, y)) for x, y, _ in spots]
        for device, (_, _, level_db) in zip(devices, spots, strict=True):
            device.send_level(start_s, [level_db] * 60 + [level_db - 6] * 60, count=120)
        for device in devices:
            device.settle()
        return devices

    return measure


def test_streets_are_coloured_in_every_form(site, measure, get, tmp_path):
    measure(site)
    whole, light = (get(site, form, **FIRST).raise_for_status().json() for form in ("estimate.geojson", "estimate"))
    assert (whole["form"], whole["sensors"], whole["credits"]) == ("streets", 5, [{"text": "The town", "url": ""}])
    assert whole["error"]["rms"] < whole["error"]["mean_of_others"] == pytest.approx(10.75, abs=0.02)
    assert [f["id"] for f in whole["features"]] == light["id"] and whole["layout"] == light["layout"]
    pieces = [f["properties"] for f in whole["features"]]
    assert [piece["value"] for piece in pieces] == light["value"]
    assert all(piece["low"] < piece["value"] < piece["high"] for piece in pieces if piece["support"])
    assert min(p["value"] for p in pieces if p["name"] == "Grand Rue" and p["support"]) > 60

    change = get(site, "estimate", **SECOND, minus_start=FIRST["start"], minus_end=FIRST["end"]).json()
    assert set(change["value"]) - {None} == {-6} and change["layout"] == light["layout"]
    for resource, query in (("estimate.gpkg", {}), ("estimate.geojson", {"download": "true"})):
        answer = get(site, resource, **FIRST, **query)
        assert "attachment" in answer.headers["Content-Disposition"] and b"dB(A)" in answer.content
        (tmp_path / resource).write_bytes(answer.content)
        meta, _, _, columns = pyogrio.raw.read(tmp_path / resource)
        values = columns[list(meta["fields"]).index("value")]
        assert meta["crs"] == "EPSG:4326" and values.tolist() == [v for v in light["value"] if v is not None]


def test_a_private_sensor_leaves_no_trace_in_what_visitors_get(site, measure, get, make_site, load_into, tmp_path):
    load_into(twin := make_site(), tmp_path / "a.geojson", credit="The town")
    measure(twin)
    private = measure(site, [*SPOTS, (0, 30, 90)])[-1]
    Sensor.objects.filter(pk=private.sensor.pk).update(public=False)
    assert get(site, "estimate.geojson", admin=True, **FIRST).json()["sensors"] == 6
    assert get(site, "estimate.geojson", **FIRST).json() == get(twin, "estimate.geojson", **FIRST).json()
    assert private.slug in get(site, "streets", admin=True, q="eglise").text
    assert private.slug not in get(site, "streets", q="eglise").text
    site.public = False
    site.save()
    for resource in ("estimate", "estimate.geojson", "estimate.gpkg", "streets", "basemap.geojson"):
        assert get(site, resource, **FIRST).status_code == 404


def test_silent_sensors_are_left_out_and_moved_ones_count_where_they_stood(site, measure, get):
    old = measure(site)
    measure(site, SPOTS[:4], just_now(120))
    old[0].sensor.place(datetime.fromtimestamp(T0 + 90, UTC), position=Point(*position(500, 500)))
    answers = [get(site, "estimate", **period).json() for period in ({}, FIRST, SECOND)]
    assert [answer["sensors"] for answer in answers] == [4, 5, 6]
    assert len({answer["layout"] for answer in answers}) == 1
    nothing = get(site, "estimate", indicator="presence_birds", **FIRST).json()
    assert (nothing["sensors"], nothing["error"], set(nothing["value"])) == (0, None, {None})


def test_a_site_without_streets_gets_contours(make_site, measure, get, tmp_path):
    site = make_site()
    assert get(site, "estimate.geojson").json()["features"] == []
    (tmp_path / "empty.gpkg").write_bytes(get(site, "estimate.gpkg").content)
    assert pyogrio.read_info(tmp_path / "empty.gpkg")["features"] == 0
    measure(site)
    answer = get(site, "estimate.geojson", **FIRST).json()
    assert answer["form"] == "contours"
    assert {f["geometry"]["type"] for f in answer["features"]} == {"MultiPolygon", "LineString"}
    (tmp_path / "a.gpkg").write_bytes(get(site, "estimate.gpkg", **FIRST).content)
    bands = [f for f in answer["features"] if "support" in f["properties"]]
    assert pyogrio.read_info(tmp_path / "a.gpkg")["features"] == len(bands)


@pytest.mark.parametrize("query", [{"indicator": "x"}, {"minus_period": "night"}, {"minus_start": "x"}, {"days": "x"}])
def test_a_wrong_question_names_its_parameter(query, make_site, get):
    answer = get(make_site(), "estimate", **query)
    assert answer.status_code == 400 and next(iter(query)).split("_")[0] in answer.json()["detail"]


def test_streets_are_found_as_people_type_them(site, get, make_device, load_into, tmp_path):
    near, _ = (make_device(site, position=position(x, 250)) for x in (-20, 5000))
    typed = {"EGLISE": 0, "l\N{RIGHT SINGLE QUOTATION MARK}église rue": 0, "egilse": 0, "bd coeur vol": 1, "st eloi": 3}
    for text, number in typed.items():
        assert get(site, "streets", q=text).json()["streets"][0]["name"] == streets()[number]["properties"]["name"]
    for text in ("", "%", "\0", "nowhere"):
        assert get(site, "streets", q=text).json() == {"streets": []}
    namesake = feature(shapely.LineString([(9000, 0), (9100, 0)]), name="Rue de l'Église")
    load_into(site, write_geojson(tmp_path / "b.geojson", [namesake]))
    here, there = get(site, "streets", q="eglise").json()["streets"]
    assert here["sensors"] == [{"sensor": near.slug, "name": near.slug, "distance_m": 20}] and not there["sensors"]
    assert here["bounds"] == [*position(0, 0), *position(0, 500)]
    assert here["centre"] == pytest.approx(position(0, 250), abs=2e-6)


def test_a_large_base_map_drops_its_smallest_shapes(site, get, load_into, tmp_path, monkeypatch, product):
    before = get(site, "basemap.geojson")
    unchanged = {"If-None-Match": before.headers["ETag"]}
    assert product.http.get(before.url, headers=unchanged).status_code == 304
    houses = [feature(shapely.box(x, 10, x + 9, 20)) for x in (10, 1010)]
    load_into(site, write_geojson(tmp_path / "bâtiments.geojson", houses))
    assert product.http.get(before.url, headers=unchanged).json()["features"][0]["properties"]["kind"] == "building"
    box = ",".join(map(str, (*position(1000, 0), *position(1100, 100))))
    assert len(get(site, "basemap.geojson", bbox=box).json()["features"]) == 1
    assert get(site, "basemap.geojson", bbox="1,2,nan").status_code == 400
    monkeypatch.setattr(shapes, "MOST_DRAWN", 12)
    cut = orjson.loads(shapes.gzip.decompress(shapes.drawn(shapes.Edition.of(site), None)))
    assert not cut["complete"] and {f["properties"]["kind"] for f in cut["features"]} == {"street"}


def test_a_crowd_shares_one_computation_and_never_takes_all_the_threads():
    now_s, made, started, go = [0], [], threading.Event(), threading.Event()
    answers = shelf.Shelf(lambda: now_s[0])

    def make():
        made.append(1)
        started.set()
        go.wait()
        return b"%d" % len(made)

    with ThreadPoolExecutor(shelf.MAX_WAITING + 1) as pool:
        crowd = [pool.submit(answers.get, "a", make) for _ in range(100)]
        assert isinstance(crowd[-1].exception(), shelf.Busy)
        go.set()
        assert [each.result() for each in crowd if not each.exception()] == [b"1"] * shelf.MAX_WAITING
        now_s[0] = shelf.FRESH_S + 1
        go.clear()
        started.clear()
        renewing = pool.submit(answers.get, "a", make)
        started.wait()
        assert answers.get("a", make) == b"1"
        go.set()
        assert renewing.result() == answers.get("a", make) == b"2"


@pytest.mark.parametrize(("cost_s", "fresh_s"), [(0.01, 10), (0.5, 20), (5, 30)])
def test_a_costly_answer_is_renewed_less_often(cost_s, fresh_s):
    now_s = [0]
    answers = shelf.Shelf(lambda: now_s[0])

    def make():
        now_s[0] += cost_s
        return b"old"

    answers.get("a", make)
    now_s[0] += fresh_s - 0.1
    assert answers.get("a", lambda: b"new") == b"old"
    now_s[0] += 0.2
    assert answers.get("a", lambda: b"new") == b"new"
