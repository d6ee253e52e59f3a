import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from ml.interpolation import layout as layouts
from ml.interpolation.contours import contours
from ml.interpolation.estimate import errors, estimate
from ml.interpolation.layout import REACH_M, lay_out
from ml.interpolation.pieces import cut
from ml.interpolation.process import Places, Process
from ml.interpolation.scales import LEVEL, Scale
from tests.streets.town import grid

NO_STREETS = np.array([], object), np.array([], object)
seeds = st.integers(0, 10**6)


def on_streets(lines, count, rng):
    which = rng.integers(len(lines), size=count)
    points = shapely.line_interpolate_point(lines[which], rng.random(count), normalized=True)
    return shapely.get_coordinates(points) + rng.normal(0, 3, (count, 2)), which


def at(layout, x, y):
    return np.hypot(*(layout.targets - (x, y)).T).argmin()


@given(seeds)
def test_pieces_add_up_to_their_lines(seed):
    rng = np.random.default_rng(seed)
    lines = np.array([shapely.linestrings(rng.normal(0, 60, (rng.integers(2, 6), 2))) for _ in range(5)])
    pieces, line = cut(lines, 25)
    assert np.bincount(line, shapely.length(pieces)) == pytest.approx(shapely.length(lines))
    assert shapely.length(pieces).max() <= 37.5
    assert shapely.covers(shapely.buffer(lines[line], 1e-6), pieces).all()


@given(seeds, st.integers(4, 20))
def test_leaving_a_sensor_out_is_the_same_as_never_having_had_it(seed, count):
    rng = np.random.default_rng(seed)
    exposure_db = rng.normal(30, 6, count)
    places, values = Places(rng.normal(0, 200, (count, 3)), exposure_db), rng.normal(55, 5, count)
    others, first = np.arange(1, count), np.array([0])
    refitted = Process(places[others], values[others], 0.5).predict(places[first])
    assert Process(places, values, 0.5).leave_out(first) == pytest.approx(refitted, abs=1e-5)


@given(seeds)
def test_the_covariance_is_valid_on_any_tangle_of_streets(seed):
    rng = np.random.default_rng(seed)
    lines = shapely.linestrings(rng.uniform(0, 400, (10, 3, 2)))
    layout = lay_out(on_streets(lines, 6, rng)[0], lines, rng.choice(["primary", "footway", ""], 10))
    coordinates = layout.patches[0].target_places.coordinates
    assert np.linalg.eigvalsh(np.exp(-cdist(coordinates, coordinates) / 600)).min() > -1e-8
    value, low, high = estimate(layout, rng.normal(55, 5, 6), LEVEL).values
    assert ((low < value) & (value < high)).all()


def test_a_main_road_is_loud_even_where_its_nearest_sensors_are_in_side_streets():
    sensors = np.array(
        [(200, 30), (200, 140), (30, 200), (100, 440), (300, 440), (400, 60), (0, 350), (450, 400)], float
    )
    layout = lay_out(sensors, *grid())
    value = estimate(layout, np.array([68, 67, 68, 50, 51, 49, 50, 50.0]), LEVEL).values[0]
    assert value[at(layout, 200, 440)] > 62
    assert value[at(layout, 400, 460)] < 53


def test_a_street_follows_its_own_sensors_and_not_those_over_the_wall():
    lines = shapely.linestrings([[(0, 0), (900, 0)], [(0, 60), (900, 60)]])
    sensors = np.array(
        [(x, 0) for x in (100, 200, 350, 550, 700)] + [(x, 60) for x in (100, 300, 450, 600, 800)], float
    )
    measured = np.repeat([65.0, 50.0], 5)
    along, across = lay_out(sensors, lines, np.array(["", ""], object)), lay_out(sensors, *NO_STREETS)
    on_street, on_surface = (estimate(each, measured, LEVEL).values[0, at(each, 450, 0)] for each in (along, across))
    assert on_street > on_surface + 2


@pytest.mark.parametrize("count", [8, 40, 300])
def test_nine_in_ten_intervals_hold_the_truth_in_small_and_large_networks(count):
    rng, inside, misses = np.random.default_rng(count), [], []
    lines, classes = grid(6 + count // 20)
    sensors, which = on_streets(lines, count, rng)
    layout = lay_out(sensors, lines, classes)
    for _ in range(1200 // count):
        field = rng.multivariate_normal(np.zeros(count), 9 * np.exp(-cdist(sensors, sensors) / 250))
        measured = 52 + 9 * (classes[which] == "primary") + field + rng.normal(0, 1, count)
        error = errors(sensors, measured, estimate(layout, measured, LEVEL).left_out)
        inside.append(error["covered"])
        misses.append(error["rms"] / error["inverse_distance"])
    assert 0.85 <= np.mean(inside) <= 0.95
    assert np.mean(misses) < 1


def test_support_fades_with_distance_and_goes_with_a_silent_sensor():
    sensors = np.array([(x, 0) for x in (0, 50, 100, 150, 1500)], float)
    layout = lay_out(sensors, shapely.linestrings([[(0, 0), (3000, 0)]]), np.array([""], object))
    assert layout.targets[:, 0].max() < 1500 + REACH_M + 25
    heard, silent = (estimate(layout, np.array([50, 52, 51, 53, last]), LEVEL) for last in (60, np.nan))
    assert [heard.support[at(layout, x, 0)] for x in (100, 800, 1500)] == [1, 0, 1]
    assert 0.3 < heard.support[at(layout, 450, 0)] < 0.7
    assert silent.support[at(layout, 1500, 0)] == 0
    assert not estimate(layout, np.array([50, 52, 51, np.nan, np.nan]), LEVEL).support.any()


@given(st.lists(st.sampled_from([0, 0, 1, 1, 0.02, 0.5]), min_size=5, max_size=5))
def test_shares_stay_shares(shares):
    layout = lay_out(np.array([(0, 0), (0, 0), (200, 10), (300, 300), (90, 500)], float), *grid())
    values = estimate(layout, np.array(shares, float), Scale(0, 1)).values
    assert values.min() >= 0 and values.max() <= 1
    if len(set(shares)) == 1:
        assert values == pytest.approx(shares[0], abs=1e-4)


def test_a_city_has_a_bounded_number_of_pieces_and_keeps_its_main_roads(monkeypatch):
    monkeypatch.setattr(layouts, "MAX_PIECES", 200)
    blocks, line = cut(grid(14)[0], 100)
    classes = np.where(grid(14)[1][line] == "primary", "primary", "footway").astype(object)
    layout = lay_out(on_streets(blocks, 30, np.random.default_rng(1))[0], blocks, classes)
    assert len(layout.pieces) <= 200
    assert set(np.flatnonzero(classes == "primary")) <= set(layout.lines)


@pytest.mark.parametrize("measured", [[50, 55, 70, 60, 45], [0, 0, 0, 0, 0]])
def test_without_streets_bands_cover_the_ground_near_sensors_once(measured):
    sensors = np.array([(0, 0), (300, 0), (0, 300), (300, 300), (40_000, 0)], float)
    layout = lay_out(sensors, *NO_STREETS)
    shapes = list(contours(layout, estimate(layout, np.array(measured, float), LEVEL), finest=1))
    bands = [(shape, told) for shape, told in shapes if "support" in told]
    ground = shapely.union_all(shapely.buffer(shapely.points(sensors), REACH_M))
    assert sum(shape.area for shape, _ in bands) == pytest.approx(ground.area, rel=0.04)
    assert shapely.union_all([shape for shape, _ in bands]).area == pytest.approx(ground.area, rel=0.04)
    loud, quiet = (next(told for s, told in bands if s.intersects(shapely.Point(sensors[n]))) for n in (2, 0))
    assert loud["support"] == 1
    assert (loud["value"] > quiet["value"]) == any("contour" in told for _, told in shapes) == (measured[0] > 0)


def test_a_street_is_as_loud_as_the_sensors_on_it_wherever_its_pieces_end():
    street = np.array([shapely.LineString([(-300, 0), (300, 0)])])
    sensors = np.column_stack([np.arange(-200.0, 201, 100), np.zeros(5)])
    layout = lay_out(sensors, street, np.array(["residential"]))
    assert np.median(estimate(layout, np.full(5, 60.0), LEVEL).values[0]) == pytest.approx(60, abs=0.05)
