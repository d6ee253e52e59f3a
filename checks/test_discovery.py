"""Discovery, on clips that its settings and weights never saw. `-s` prints the figures."""

from itertools import islice

import numpy as np
import pytest

from checks import planting, streets
from ml.acoustics.bands import A_GAINS
from ml.discovery.components import factorise
from ml.discovery.fingerprints import RATE, Query
from ml.discovery.search import search
from ml.scenes.manifest import read_manifest


def held_out(data, rng):
    entries = [entry for entry in read_manifest(data / "sounds") if entry.split == "test"]
    rng.shuffle(entries)
    return data / "sounds", entries


def searched(indexed, first, end):
    """The times at which these frames recur."""
    found, _ = search(
        Query.of(indexed.read([first], end - first)[0]),
        indexed.hours,
        lambda frames: indexed.read(frames, end - first),
        lambda frame: abs(frame - first) >= end - first,
    )
    return [each.frame / RATE for each in found]


def test_clips_planted_at_6_db_are_found_again(data):
    """Each is looked for from the whole seconds of its first planting. Every fifth is planted only once."""
    wanted = right = wrong = lone = lone_wrong = 0
    for rng in map(np.random.default_rng, range(3)):
        corpus, times = held_out(data, rng), [1, 4, 4, 4, 4] * 20
        clips = list(islice(planting.sounds(*corpus), len(times)))
        energy, planted = planting.plant(planting.streets(*corpus), clips, times, rng)
        indexed = planting.Indexed(energy)
        for clip in range(len(clips)):
            first, *others = (each for each in planted if each.clip == clip)
            found_s = searched(indexed, *first.frames)
            hits = sum(any(abs(time_s - other.start_s) < 1.5 for time_s in found_s) for other in others)
            wanted, right, wrong = wanted + len(others), right + hits, wrong + len(found_s) - hits
            lone, lone_wrong = lone + (not others), lone_wrong + bool(found_s and not others)
    recall, precision = right / wanted, right / (right + wrong)
    print(f"Recall {recall:.1%} of {wanted}, precision {precision:.1%}; {lone_wrong} of {lone} lone clips answered")
    print(f"The index takes {len(indexed.hours[0][2]):,} bytes an hour")
    assert recall >= 0.9 and precision >= 0.9 and lone_wrong <= lone / 10


@pytest.fixture(scope="module")
def town(data):
    """Beds, what passes, the sounds of each class that may recur, and fans."""
    folder, entries = held_out(data, np.random.default_rng(0))
    events = [entry for entry in entries if entry.kind == "event"]
    recurring = [streets.clips(folder, events, [label]) for label in streets.RECURRING]
    fans = streets.clips(folder, entries, streets.FANS, 60)
    return streets.beds(folder, entries), streets.clips(folder, events, streets.PASSING), recurring, fans


def scores(components, energy, there, clear):
    """(2, sounds, components): the precision and recall of each component as each sound, in seconds."""
    heard = np.isfinite(components.heard_db(energy)).astype(float)
    return np.array([there @ heard / heard.sum(axis=0).clip(1), clear @ heard / clear.sum(axis=1, keepdims=True)])


def named(components, *street):
    """An index into `scores`. For each sound, staff name the component that matches it best."""
    precision, recall = scores(components, *street)
    return np.s_[:, np.arange(len(recall)), (precision * recall / (precision + recall + 1e-9)).argmax(axis=1)]


def test_a_named_sound_is_heard_when_it_sounds_in_a_busy_street(town):
    """A run reads 3 h. Its sounds are then looked for in 2 h more there, and in another street. Half have a hum."""
    beds, passing, recurring, _ = town
    here, elsewhere, hums = [], [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        sounds, mixed = [own[rng.integers(len(own))] for own in recurring], rng.permutation(len(beds))
        own, others = ([beds[index] for index in mixed[half::2]] for half in (0, 1))
        hours = [streets.street(*plan, rng) for plan in ((own, passing, 5 * 3600), (others, passing, 2 * 3600))]
        band = rng.integers(6, 14)
        hours[0][:, [band, band + 3]] += seed % 2 * np.median(hours[0][:, [band, band + 3]], axis=0) * [10, 5]
        read, later, other = ((e, *streets.recur(e, sounds, rng)) for e in (*np.split(hours[0], [3 * 3600]), hours[1]))
        components = factorise(read[0], lambda done: None)
        chosen = named(components, *read)
        here.append(scores(components, *later)[chosen])
        elsewhere.append(scores(components, *other)[chosen])
        if seed % 2:
            shares = np.array([np.isfinite(components.heard_db(each[0])).mean(axis=0) for each in (later, other)])
            hums.append(shares[:, shares[0].argmax()])
    here, elsewhere, hum = np.hstack(here).mean(axis=1), np.hstack(elsewhere).mean(axis=1), np.mean(hums, axis=0)
    print(f"Precision and recall: {here.round(3)} at the sensor, {elsewhere.round(3)} in another street")
    print(f"A hum that never stops is heard {hum[0]:.1%} of the time, and {hum[1]:.1%} in a street that lacks it")
    assert here[0] > 0.8 and here[1] > 0.7 and elsewhere[0] > 0.75 and elsewhere[1] > 0.6
    assert hum[0] > 0.7 and hum[1] < 0.15


def test_a_day_shows_its_fan_and_a_rare_bell(town):
    """The fan runs for 8 h, 6 dB(A) over the street. The bell rings twice an hour. The next day is scored."""
    beds, passing, (bells, *_), fans = town
    found, running = [], np.arange(86_400) // 28_800 == 1
    for number, bell in enumerate(bells):
        rng, days = np.random.default_rng(number), []
        for _ in range(2):
            energy = streets.street(beds, passing, 86_400, rng)
            rings, level = streets.recur(energy, [bell], rng, 1800), np.median(energy @ A_GAINS)
            energy[running] += np.resize(fans[number % len(fans)], energy[running].shape) * 4 * level
            days.append((energy, *(np.vstack([running, each]) for each in rings)))
        components = factorise(days[0][0], lambda done: None)
        found.append(scores(components, *days[1])[named(components, *days[0])])
    fan, bell = np.mean(found, axis=0).T
    print(f"Precision and recall: {fan.round(3)} for a fan, {bell.round(3)} for a rare bell")
    assert fan[0] > 0.8 and fan[1] > 0.6
