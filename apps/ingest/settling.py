"""A batch against what its sensor has stored: which frames are new, and how they follow their neighbours."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from apps.ingest import codec
from apps.ingest.models import Thinned
from apps.ingest.overlaps import compare
from apps.ingest.reading import Span, merged, read_blocks
from apps.sensors.stamps import iso
from ml.acoustics.frames import US, Frames, join

MAX_NAMED_CONFLICTS = 20
_PIECE_FRAMES = 20 * codec.MAX_FRAMES

Edges = tuple[int, int, int]  # a part's start, end and shift


@dataclass
class Receipt:
    stored: int = 0
    resent: int = 0
    thinned: int = 0  # of those resent: their time was thinned, so their levels could not be compared
    conflicting: int = 0
    conflicts: list[dict[str, str]] = field(default_factory=list)  # the first spans

    def add_conflicts(self, frames: Frames) -> None:
        self.conflicting += len(frames)
        firsts = np.flatnonzero(np.append(True, frames.start_us[1:] > frames.end_us[:-1]))[: len(frames)]
        lasts = np.append(firsts[1:], len(frames)) - 1
        for first, last in zip(firsts[: MAX_NAMED_CONFLICTS - len(self.conflicts)], lasts, strict=False):
            self.conflicts.append({"start": iso(frames.start_us[first] / US), "end": iso(frames.end_us[last] / US)})

    def describe_conflict(self) -> str:
        spans = ", ".join(f"{span['start']} to {span['end']}" for span in self.conflicts[:3])
        return (
            f"{self.conflicting} frames conflict with stored frames that have other levels: {spans}"
            f"{' and more' if len(self.conflicts) > 3 else ''}. The stored frames stay, and the rest was stored."
        )


class Neighbour(NamedTuple):
    """A block within a second of a batch."""

    start_us: int
    end_us: int
    shift_us: int
    header: memoryview

    def only_adjoins(self, start_us: int, end_us: int, shortest_us: int) -> bool:
        """Whether its row says all that matters: it has one shift, and any overlap is mere jitter."""
        try:
            header = codec.read_header(self.header)
        except codec.DamagedError:
            return False
        shared_us = min(end_us, self.end_us) - max(start_us, self.start_us)
        return header.parts == 1 and 2 * shared_us < max(min(shortest_us, header.period_us), 1)


def settle(sensor_id: int, frames: Frames, neighbours: list[Neighbour]) -> tuple[Frames, int, Receipt]:
    """The frames that are new, their shift, and what became of the rest."""
    receipt, (start_us, end_us) = Receipt(), frames.span_us
    unseen = ~_in_thinned_time(sensor_id, frames)
    receipt.thinned = receipt.resent = len(frames) - int(np.count_nonzero(unseen))
    edges = [(block.start_us, block.end_us, block.shift_us) for block in neighbours]
    shortest_us = int(frames.duration_us.min())
    if receipt.thinned or not all(block.only_adjoins(start_us, end_us, shortest_us) for block in neighbours):
        frames, edges = _keep_new(sensor_id, frames[unseen] if receipt.thinned else frames, receipt)
    receipt.stored = len(frames)
    return frames, _shift_us(frames, edges), receipt


def _in_thinned_time(sensor_id: int, frames: Frames) -> np.ndarray:
    start_us, end_us = frames.span_us
    if start_us < (time.time() - Thinned.MIN_AGE_S + 3600) * US:
        rows = Thinned.objects.filter(sensor=sensor_id, end_us__gt=start_us, start_us__lt=end_us)
        if spans_us := merged(rows.values_list("start_us", "end_us")):
            return np.ravel(spans_us).searchsorted(frames.start_us + frames.duration_us // 2, "right") % 2 == 1
    return np.zeros(len(frames), bool)


def _keep_new(sensor_id: int, frames: Frames, receipt: Receipt) -> tuple[Frames, list[Edges]]:
    resent, conflicting = np.zeros((2, len(frames)), bool)
    first, edges = 0, set[Edges]()
    while first < len(frames):
        # Pieces are short in time as well as in frames, since slow frames may lie over very many fast ones.
        last = min(first + _PIECE_FRAMES, int(frames.start_us.searchsorted(frames.start_us[first] + 6 * 3600 * US)))
        start_us, end_us = frames[first:last].span_us
        blocks = [block for _, block in read_blocks([Span(sensor_id, start_us - US, end_us + US)])]
        resent[first:last], conflicting[first:last] = compare(frames[first:last], join(b.frames for b in blocks))
        edges.update(edge for block in blocks for edge in block.edges())
        first = last
    receipt.resent += int(resent.sum())
    receipt.add_conflicts(frames[conflicting])
    return frames[~resent & ~conflicting] if (resent | conflicting).any() else frames, list(edges)


def _shift_us(frames: Frames, edges: list[Edges]) -> int:
    """What makes a batch follow the part before it, or lead to the one after, if that is under half a frame."""
    if not len(frames):
        return 0
    start_us, end_us = frames.span_us
    edges, limit_us = sorted(edges), min(int(frames.duration_us[0]), US)
    shifts = [last + shift - start_us for _, last, shift in edges]
    shifts += [first + shift - end_us for first, _, shift in edges]
    return next((shift for shift in shifts if 2 * abs(shift) < limit_us), 0)
