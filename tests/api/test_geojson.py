from datetime import UTC, datetime

import pyogrio
import shapely
from django.contrib.gis.geos import Point

from tests.sensors import T0, just_now, stamp, street


def export(device, **query):
    return device.http.get(f"/api/v1/sites/{device.site.slug}/sensors.geojson", params=query)


def test_gdal_reads_the_right_types_and_axes(make_device, tmp_path):
    device = make_device(name="Quai", position=(-3.36, 47.75))
    make_device(device.site)  # never heard, so all its figures are null
    device.send(just_now(20), street(20))
    summary = device.summary(admin=False)
    (path := tmp_path / "sensors.geojson").write_bytes(export(device).content)
    meta, _, geometries, columns = pyogrio.raw.read(path)
    table = dict(zip(meta["fields"], columns, strict=True))
    row = list(table["name"]).index("Quai")
    assert meta["crs"] == "EPSG:4326"
    assert shapely.from_wkb(geometries[row]).coords[0] == (-3.36, 47.75)
    assert [
        table[name].dtype.kind for name in ("laeq_db", "presence_birds", "pleasantness", "frames", "end", "stale")
    ] == list("fffiMb")
    assert (table["laeq_db"][row], table["presence_voices"][row]) == (summary["laeq_db"], summary["presence"]["voices"])
    assert (table["stale"][row], table["stale"][1 - row]) == (False, True)


def test_an_export_has_no_numbers_as_text(device, tmp_path):
    device.send(T0, street(5))
    device.settle()
    (path := tmp_path / "sensors.geojson").write_bytes(export(device, omit_empty=True).content)
    info = pyogrio.read_info(path)
    assert {
        kind for name, kind in zip(info["fields"], info["dtypes"], strict=True) if name.endswith(("_db", "_m"))
    } == {"float64"}


def test_frames_from_a_clock_that_ran_ahead_do_not_freeze_the_map(device):
    for start_s, level_db in ((just_now(-800), 90), (just_now(2), 40)):
        device.send_level(start_s, level_db)
        device.settle()
    assert export(device).json()["features"][0]["properties"]["laeq_db"] == 40
    assert device.get("frames").json()["levels_db"][-1] == [40]
    assert device.summary()["frames"] == 2


def test_moving_a_sensor_does_not_move_its_past(device):
    device.send_level(T0, [40] * 10 + [60] * 10, count=20)
    device.sensor.place(datetime.fromtimestamp(T0 + 10, UTC), position=Point(2, 48))
    device.settle()
    features = export(device, start=stamp(T0), end=stamp(T0 + 20)).json()["features"]
    assert [(f["geometry"]["coordinates"], f["properties"]["laeq_db"]) for f in features] == [
        ([-3.36, 47.75], 40),
        ([2, 48], 60),
    ]
    assert export(device).json()["features"][0]["properties"]["laeq_db"] == 60


def test_a_retired_sensor_leaves_the_live_map_and_keeps_its_history(device):
    device.send_level(T0, 40)
    device.settle()
    device.sensor.state = "retired"
    device.sensor.save()
    assert export(device).json()["features"] == []
    assert export(device, start=stamp(T0)).json()["features"][0]["properties"]["laeq_db"] == 40
