"""A sound's other occurrences: the places with the most votes, judged a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ml.acoustics.bands import a_weights_db, to_db, to_energy
from ml.discovery.fingerprints import AROUND_S, BANDS_HZ, RATE, Query
from ml.discovery.likeness import likeness

BATCH, MAX_BATCHES = 64, 6  # more would take a month's search to 1 s
PER_FINGERPRINT = 128  # candidates
SAME = 2  # the least likeness of an occurrence: well over even odds, since a month holds many rivals


class Occurrence(NamedTuple):
    frame: int
    laeq_db: float
    likeness: float


def search(
    query: Query,
    fingerprints: Iterable[tuple[int, int, bytes | memoryview]],
    read: Callable[[list[int]], np.ndarray],
    allowed: Callable[[int], bool],
) -> tuple[list[Occurrence], bool]:
    """Returns them in order of time, and whether there may be more.

    Each fingerprint comes after the number of its first frame, and how many frames a sound may start in.
    `read` gives the frames of candidates that start at some frames, as `likeness` takes them.
    """
    rest, found = filter(allowed, ranked(query, fingerprints)), []
    for _ in range(MAX_BATCHES):
        if not (frames := list(islice(rest, BATCH))):
            break
        energy = read(frames)
        sounds = energy[:, AROUND_S * RATE : -AROUND_S * RATE]
        levels_db = to_db(np.nan_to_num(sounds).mean(axis=1) @ to_energy(a_weights_db(BANDS_HZ)))
        judged = map(Occurrence, frames, levels_db.tolist(), likeness(query, energy).tolist())
        found += (same := [each for each in judged if each.likeness > SAME])
        if not same:
            break
    else:
        return sorted(found), next(rest, None) is not None
    return sorted(found), False


def ranked(query: Query, fingerprints: Iterable[tuple[int, int, bytes | memoryview]]) -> Iterator[int]:
    """The most votes first, and none that overlaps a better one."""
    pairs = [np.zeros((2, 0), int)]
    for first, starts, fingerprint in fingerprints:
        frames, votes = query.candidates(fingerprint, starts)
        best = votes.argsort(kind="stable")[-PER_FINGERPRINT:]
        pairs.append(np.array([first + frames[best], votes[best]]))
    frames, votes = np.hstack(pairs)
    taken: set[int] = set()
    reach = query.frames * 3 // 4
    for frame in frames[np.argsort(-votes, kind="stable")].tolist():
        if frame not in taken:
            taken.update(range(frame - reach, frame + reach + 1))
            yield frame
