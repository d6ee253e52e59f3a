from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.sync_api import expect

from ml.acoustics.bands import A_GAINS, to_db, to_energy
from ml.discovery.fingerprints import Query
from ml.discovery.likeness import likeness
from ml.discovery.search import SAME
from tests.sensors import T0, stamp, street

START_S = T0 + 3600 - 150  # so that an occurrence straddles two hours


def sound(seed, offset):
    """(frames, 29): 3 s of notes, which start `offset` eighths into a frame."""
    rng, energy = np.random.default_rng(seed), np.zeros((25 * 8, 29))
    for start in range(offset, offset + 170, 14):
        energy[start : start + 20, rng.integers(10, 26, 3)] += np.exp(-np.arange(20) / 10)[:, None]
    energy = energy.reshape(25, 8, 29).mean(axis=1)
    return energy / (energy @ A_GAINS).mean()


def send(device, place, plantings):
    energy = to_energy(street(300, place))
    for seed, time_s, offset in plantings:
        under = energy[time_s * 8 :][:25]
        under += sound(seed, offset) * 4 * (under @ A_GAINS).mean()
    device.send(START_S, to_db(energy).round(1)).raise_for_status()
    device.settle()


@pytest.fixture
def pair(device, make_device):
    neighbour = make_device(device.site, name="Next door", position=(-3.361, 47.75))
    make_device(device.site, position=(-3.4, 47.75)).send_level(T0, 50)
    send(device, 1, [(1, 30, 0), (2, 60, 0), (1, 90, 4), (1, 148, 7), (3, 200, 2)])
    send(neighbour, 9, [(1, 250, 3), (4, 100, 0)])
    return device, neighbour


def found_s(device, time_s, **query):
    answer = device.get("occurrences", START_S + time_s, START_S + time_s + 3, admin=True, **query).raise_for_status()
    return [round(each["start_s"] - START_S) for each in answer.json()["occurrences"]]


def test_a_sound_is_found_where_it_recurs_and_its_frames_count(pair):
    from apps.discovery import index
    from apps.ingest.models import Block
    from apps.soundscape.models import Exclusion

    device, neighbour = pair
    answer = device.get("occurrences", START_S + 30, START_S + 33, admin=True).json()
    assert (answer["hours_to_index"], answer["neighbours"]) == (2, [neighbour.slug])
    arguments = [device.sensor.pk, neighbour.sensor.pk], answer["start_s"], answer["end_s"], lambda done: None
    assert [index.build(*arguments), index.build(*arguments)] == [4, 0]
    assert found_s(device, 30) == [90, 148] and found_s(device, 30, at=neighbour.slug) == [250]
    assert found_s(device, 60) == found_s(device, 200) == []

    start, end = (datetime.fromtimestamp(START_S + offset_s, UTC) for offset_s in (80, 91))
    Exclusion.objects.create(sensor=device.sensor, start=start, end=end, reason="Works")
    assert found_s(device, 30) == [148]
    device.send(START_S + 400, street(10, 1))
    assert index.build(*arguments) == 1

    Block.objects.filter(sensor=neighbour.sensor).delete()
    assert found_s(device, 30, at=neighbour.slug) == []
    index.clear()
    assert not neighbour.sensor.fingerprints.exists() and device.sensor.fingerprints.count() == 2


@pytest.mark.parametrize("above_db", [6, 20, 50])
def test_an_exact_copy_is_the_same_sound_and_another_on_the_same_background_is_not(above_db):
    energy = np.stack([to_energy(street(16, 1))] * 2)
    for seed, own in enumerate(energy):
        own[48:73] += sound(seed, 0) * to_energy(above_db) * (own[48:73] @ A_GAINS).mean()
    copy, other = likeness(Query.of(energy[0, :, 4:28]), energy[..., 4:28])
    assert copy > SAME > other


def test_a_search_needs_the_permission_and_a_few_seconds_of_short_frames(device):
    device.send(T0, street(30, 1)[::8], 1)
    assert device.get("occurrences", T0, T0 + 3).status_code == 403
    for end_s, reason in ((T0 + 11, "1 to 10"), (T0 + 3, "250 ms"), (None, "`end`")):
        assert reason in device.get("occurrences", T0, end_s, admin=True).json()["detail"]


def test_seconds_are_selected_by_mouse_or_keyboard(pair, make_user, page, sign_in, accessible):
    device, _ = pair
    sign_in(make_user("read_fine_frames", sites=[device.site]))
    page.goto(f"{device.sensor.page_path}?start={stamp(START_S)}&end={stamp(START_S + 100)}")
    expect(page.locator("#bands")).to_have_attribute("data-state", "ready", timeout=30_000)
    page.locator("#bands-surface").scroll_into_view_if_needed()
    box = page.locator("#bands-surface").bounding_box()
    for part, act in ((0.302, page.mouse.down), (0.328, page.mouse.up)):
        page.mouse.move(box["x"] + part * box["width"], box["y"] + 50)
        act()
    expect(page.get_by_label("Seconds", exact=True)).to_have_value("3")
    page.get_by_role("button", name="Find this sound again").click()
    results = page.locator("#occurrences")
    expect(results.get_by_role("status")).to_have_text(["Found 2 times.", "Found 1 time."], timeout=60_000)
    accessible()

    page.locator("#history-surface").focus()
    for _ in range(30):
        page.keyboard.press("ArrowRight")
    page.get_by_label("Seconds", exact=True).press("Enter")
    expect(results.get_by_role("status")).to_have_text(["Not found.", "Not found."], timeout=30_000)
