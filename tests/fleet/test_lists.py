import csv
import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.fleet.lists import planning, reading, writing
from apps.sensors.models import Sensor
from ml.errors import InputError
from tests.sensors import T0, Device


@pytest.fixture
def site(make_site):
    return make_site()


def planned(site, text, encoding="utf-8"):
    data = text if isinstance(text, bytes) else text.replace("@", f"{site.slug}-").encode(encoding)
    return planning.plan(reading.read(data).rows, [site], site)


def imported(site, text, encoding="utf-8"):
    return planning.carry_out(planned(site, text, encoding))[0]


def point(x, y, **properties):
    return {"type": "Feature", "geometry": {"type": "Point", "coordinates": [x, y, 12]}, "properties": properties}


def collection(*features, **members):
    return json.dumps({"type": "FeatureCollection", "features": features, **members})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,name,latitude,longitude,height_m,public\n@a,Église,47.75,-3.36,4.5,false\n", "utf-8"),
        (
            "Capteurs\r\n\r\nID;Nom;Lat;Lon;Hauteur (m);Public;Notes\r\n@a;Église;47,75;-3,36;4,5;FAUX;x\r\n;;\r\n",
            "cp1252",
        ),
        ("Y\tX\tSensor ID\tName\tHeight\tpublic\n47.75° N\t3.36 W\t @a \tÉglise\t4.5 m\tNo\n", "utf-16"),
        (collection(point(-3.36, 47.75, id=7, sensor="@a", name="Église", height_m=4.5, public=False)), "utf-8-sig"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(site, text, encoding):
    imported(site, text, encoding)
    sensor = site.sensors.get()
    assert (sensor.slug, sensor.name, sensor.public) == (f"{site.slug}-a", "Église", False)
    assert (sensor.placement.position.coords, sensor.placement.height_m) == ((-3.36, 47.75), 4.5)


def test_an_export_imported_again_changes_nothing(make_device, site):
    sensor = make_device(site).sensor
    make_device(site, name="=1+1", position=(-3.123456789012, 1e-7))
    make_device(site).sensor.place(datetime(2026, 1, 1, tzinfo=UTC), position="POINT(2 3)", calibration_db="-1.5")
    assert b"'=1+1" in writing.as_csv(site.sensors.all())

    @given(st.text(st.sampled_from("aé'=+-@\",; \t\\<😀"), max_size=12), st.sampled_from(Sensor.State.values))
    def check(name, state):
        Sensor.objects.filter(pk=sensor.pk).update(name=name, state=state, public=len(name) % 2)
        for write, _ in writing.FORMATS.values():
            assert planned(site, write(site.sensors.all())).counts == {"unchanged": 3}

    check()


def test_a_move_adds_a_placement_and_keeps_the_token_and_what_the_row_leaves_out(make_device, site):
    device = make_device(site, name="Quay")
    since = "2026-05-01T12:00:00+02:00"
    plan = planned(site, f"id,name,lat,lon,calibration,since\n{device.slug},,47.751,-3.36,1.50,{since}\n")
    assert plan.steps[0].moved_m == pytest.approx(111, abs=1)
    planning.carry_out(plan)
    first, second = device.sensor.placements.all()
    assert (first.position.y, second.position.y, second.calibration_db) == (47.75, 47.751, 1.5)
    assert second.since == datetime.fromisoformat(since)
    imported(site, f"id,state\n{device.slug},Active\n")
    assert (site.sensors.get().name, device.sensor.placements.count()) == ("Quay", 2)
    device.send_level(T0, 50)


def test_each_bad_row_is_named(make_device, site):
    own, other = make_device(site), make_device(public=False)
    rows = {
        "@a,1,1,,": "",
        "@a,2,2,,": "already in row 2",
        "no spaces,1,1,,": "id (no spaces)",
        ",1,1,,": "id: This field is required",
        "@b,91,1,,": "latitude (91)",
        "@c,nan,1,,": "latitude (nan)",
        "@d,1,,,": "both a latitude and a longitude",
        "@e,1,1,broken,": "active, paused or retired",
        f"@f,1,1,,{other.site.slug}": "no site",
        f"{other.slug},1,1,,": "Another site uses this ID",
        f"{own.slug},,,,{other.site.slug}": "cannot change sites",
    }
    steps = planned(site, "\n".join(["id,lat,lon,state,site", *rows])).steps
    assert [step.number for step in steps] == list(range(2, 13))
    for step, expected in zip(steps, rows.values(), strict=True):
        assert expected in "".join(step.errors) and bool(expected) == bool(step.errors)


def test_swapped_coordinates_are_doubted(make_device, site):
    make_device(site)
    near, swapped = planned(site, "id,lat,lon\n@a,47.76,-3.35\n@b,-3.35,47.76\n").steps
    assert not near.doubts and "swapped" in swapped.doubts[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "column id"),
        ("name,lat,lon\nQuay,1,1\n", "column id"),
        ("id,lat,lon\n", "no sensor"),
        ("id,lat,lat,lon\na,1,2,3\n", "there twice"),
        ("id,lat,lon\na,47,75,-3,36\n", "more cells"),
        ("id,lat,lon\n" + "a,1,1\n" * 20_001, "at most 20000"),
        (" " * (reading.MAX_BYTES + 1), "at most 10 MiB"),
        ("[" * 100_000, "not valid JSON"),
        ('{"type": "FeatureCollection", "features": [3]}', "not a GeoJSON"),
        (collection(point(223e3, 6758e3), crs={"properties": {"name": "EPSG:2154"}}), "EPSG:4326"),
    ],
    ids=lambda text: text[:20],
)
def test_a_file_that_cannot_be_used_says_why(text, cause):
    with pytest.raises(InputError, match=cause):
        reading.read(text.encode())


def test_odd_features_are_errors_of_their_rows(site):
    line = {"type": "Feature", "id": "@a", "geometry": {"type": "LineString", "coordinates": [[0, 0], [1, 1]]}}
    text = collection(line, point(1, 1, id="@b", name="a\0"), point(1, 1, id="@c", name=["x"]), point(None, 1, id="@d"))
    assert planned(site, text).counts == {"wrong": 4}


def test_the_commands_import_all_or_nothing_and_print_tokens_that_work(product, site, tmp_path):
    path = tmp_path / "sensors.csv"
    path.write_text(f"id,lat,lon\n{site.slug}-a,1,2\n{site.slug}-b,100,2\n")
    assert "Row 3" in product.run("sensor", "import", path, "--site", site.slug, succeeds=False).stderr
    assert not site.sensors.exists()
    path.write_text(f"id,lat,lon\n{site.slug}-a,1,2\n")
    (row,) = csv.DictReader(io.StringIO(product.run("sensor", "import", path, "--site", site.slug).stdout))
    Device(product.http, site.sensors.get(), row["token"], "").send_level(T0, 50)
    exported = json.loads(product.run("sensor", "export", "--site", site.slug, "--format", "geojson").stdout)
    assert [feature["geometry"]["coordinates"] for feature in exported["features"]] == [[2, 1]]
