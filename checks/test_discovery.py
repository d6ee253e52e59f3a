"""Finding a sound again, on clips that its settings never saw. `-s` prints the figures."""

import numpy as np

from checks.planting import plant
from ml.acoustics.bands import STANDARD_HZ
from ml.discovery.fingerprints import AROUND_S, BANDS_HZ, RATE, Query, fingerprint
from ml.discovery.search import search

AROUND = AROUND_S * RATE


def score(energy, planted, batch):
    """Each clip is looked for from the whole seconds of its first planting."""
    hours = [(first, 28_800, fingerprint(energy[first : first + 28_880])) for first in range(0, len(energy), 28_800)]
    wanted = right = wrong = lone = lone_wrong = 0
    for clip in {clip for clip, *_ in planted}:
        (start_s, length_s), *others = (times for own, _, *times in planted if own == clip)
        first, end = int(start_s) * RATE, int(np.ceil(start_s + length_s)) * RATE
        found, _ = search(
            Query.of(energy[first - AROUND : end + AROUND]),
            hours[:-1],
            lambda frames, count=end - first: np.stack([energy[at - AROUND : at + count + AROUND] for at in frames]),
            lambda frame, first=first, end=end: frame >= AROUND and abs(frame - first) >= end - first,
            batch,
        )
        hits = sum(any(abs(each.frame / RATE - other_s) < 1.5 for each in found) for other_s, _ in others)
        wanted, right, wrong = wanted + len(others), right + hits, wrong + len(found) - hits
        lone, lone_wrong = lone + (not others), lone_wrong + bool(found and not others)
    print(f"Batches of {batch}: {right} of {wanted} found, {wrong} wrong; {lone_wrong} of {lone} lone clips answered")
    return right / wanted, right / (right + wrong)


def test_clips_planted_at_6_db_are_found_again(data):
    energy, planted = plant(data / "sounds", "test", 100)
    energy = energy[:, np.isin(STANDARD_HZ, BANDS_HZ)]
    print(f"{len(energy) / 28_800:.1f} h, {len(fingerprint(energy)) / len(energy) * 28_800:,.0f} bytes an hour")
    energy = np.pad(energy, ((0, 28_800 + -len(energy) % 28_800), (0, 0)), constant_values=np.nan)
    recall, precision = score(energy, planted, 64)
    score(energy, planted, 1)  # in a month, a batch is a far smaller share of the candidates
    assert recall >= 0.9 and precision >= 0.9
