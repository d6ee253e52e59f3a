"""The estimate between sensors, on the hourly levels of the CENSE network and the streets of central Lorient."""

import numpy as np
import polars as pl
import pyogrio.raw
import pytest
import shapely

from apps.maps.models import OSM_CREDIT
from apps.streets.reading.files import read_files
from apps.streets.reading.kinds import Found, Options
from ml.interpolation.estimate import errors, estimate
from ml.interpolation.layout import lay_out
from ml.interpolation.plane import Plane
from ml.interpolation.scales import LEVEL

PLANE = Plane(-3.36, 47.75)


@pytest.fixture(scope="module")
def lorient(data, tmp_path_factory):
    """Sensors (52, 2), their levels (52, 24), which of them the streets cover, and the streets with their classes."""
    hourly = pl.read_csv(data / "eval/cense/hourly_levels.csv").pivot("hour", index="sensor_id", values="laeq_dba")
    table = hourly.join(pl.read_csv(data / "eval/cense/sensors.csv"), on="sensor_id").sort("sensor_id")
    sensors, found = PLANE.metres(table.select("longitude", "latitude").to_numpy()), Found()
    for layer in read_files([data / "lorient/roads.geojson"], tmp_path_factory.mktemp("roads"), lambda *_: None):
        found.add(layer, Options())
    lines = shapely.transform(np.array(found.geometries), PLANE.metres)
    covered = shapely.contains_xy(shapely.box(*shapely.total_bounds(lines)), sensors)
    levels_db = table.select(map(str, range(24))).to_numpy()
    return sensors, levels_db, covered, (lines, np.array([row[1] for row in found.rows], object))


def shown(sensors, levels_db, streets):
    """The errors that the map shows, over all the hours."""
    layout = lay_out(sensors, *streets)
    hours = [errors(sensors, hour, estimate(layout, hour, LEVEL).left_out) for hour in levels_db.T]
    rms = {name: float(np.sqrt(np.mean([hour[name] ** 2 for hour in hours])).round(2)) for name in hours[0]}
    return rms | {
        name: float(np.mean([hour[name] for hour in hours]).round(2)) for name in ("covered", "mean_absolute")
    }


def test_the_errors_of_the_simpler_methods_on_the_whole_network(lorient):
    sensors, levels_db, _, streets = lorient
    print("All 52 sensors:", error := shown(sensors, levels_db, streets))
    assert (round(error["mean_of_others"], 1), round(error["inverse_distance"], 1)) == (4.1, 3.9)


@pytest.mark.parametrize("whole_network", [False, True])
def test_a_street_whose_sensor_is_taken_away_is_estimated_better_than_by_either(whole_network, lorient):
    """The sensor is gone before anything is laid out or fitted, and is compared with the piece of street nearest it."""
    sensors, levels_db, covered, streets = lorient
    assert covered.sum() == 31
    guesses = []
    for gone in np.flatnonzero(covered):
        others = (covered | whole_network) & (np.arange(len(sensors)) != gone)
        layout = lay_out(sensors[others], *streets)
        piece = shapely.distance(layout.pieces, shapely.Point(sensors[gone])).argmin()
        guesses.append([estimate(layout, hour, LEVEL).values[:, piece] for hour in levels_db[others].T])
    (value, low, high), truth = np.moveaxis(guesses, 2, 0), levels_db[covered]
    rms_db, inside = np.sqrt(np.mean((value - truth) ** 2)), np.mean((low <= truth) & (truth <= high))
    beside = shown(sensors[covered], truth, streets)
    print(f"RMS {rms_db:.2f} dB, mean {np.abs(value - truth).mean():.2f} dB, {inside:.1%} inside. As shown: {beside}")
    assert rms_db < 0.9 * min(beside["inverse_distance"], beside["mean_of_others"])
    assert 0.85 <= inside <= 0.95 and 0.85 <= beside["covered"] <= 0.95
    assert beside["rms"] == pytest.approx(rms_db, rel=0.1)


def test_the_map_of_lorient_loads_once_and_is_searched(data, product, make_site):
    site = make_site()
    for _ in range(2):
        print(product.run("basemap", *(data / "lorient").glob("*.geojson"), "--site", site.slug).stdout)
    counts = [site.shapes.filter(kind=kind).count() for kind in ("water", "park", "building", "street")]
    files = [data / f"lorient/{name}.geojson" for name in ("water", "parks", "buildings", "roads")]
    assert counts == [shapely.get_num_geometries(shapely.from_wkb(pyogrio.raw.read(f)[2])).sum() for f in files]
    path = f"/api/v1/sites/{site.slug}"
    assert product.http.get(f"{path}/basemap.geojson").json()["credits"][0]["text"] == OSM_CREDIT
    found = product.http.get(f"{path}/streets", params={"q": "bd general leclerc"}).json()["streets"]
    assert found[0]["name"] == "Boulevard du Général Philippe Leclerc"
