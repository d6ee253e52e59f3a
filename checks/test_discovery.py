"""Discovery, on clips that its settings and weights never saw. `-s` prints the figures."""

from itertools import islice

import numpy as np

from checks import planting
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
