"""What the page shows of a file that was understood."""

from typing import Any

import numpy as np
from django.utils.translation import gettext

from apps.ingest.files.reader import Recording
from apps.uploads.importing import slices
from ml.acoustics.bands import to_db
from ml.acoustics.frames import US, Frames

TRACE_STEPS = 120


def describe(recording: Recording, frames: Frames) -> dict[str, Any]:
    """`frames` are the recording's, at their place in time."""
    (start_us, end_us), (energy, covered_us) = frames.span_us, _trace(frames)
    levels_db = to_db(energy / np.maximum(covered_us, 1)).round(1)
    return recording.describe() | {
        "layout": gettext(recording.maker),
        "frames": len(frames),
        "start_s": start_us / US,
        "end_s": end_us / US,
        "covered_s": covered_us.sum() / US,
        "zone_used": recording.clock.zone_used,
        "laeq_db": round(float(to_db(energy.sum() / covered_us.sum())), 2),
        "trace_db": [level if covered else None for level, covered in zip(levels_db.tolist(), covered_us, strict=True)],
        "left_out": [[gettext(reason), count] for reason, count in recording.left_out.items()],
        "remarks": [remark.worded(gettext) for remark in recording.remarks],
    }


def _trace(frames: Frames) -> np.ndarray:
    """(2, steps): the A-weighted energy times its duration, and the duration, in equal steps of the span."""
    (start_us, end_us), steps = frames.span_us, min(TRACE_STEPS, len(frames))
    sums = np.zeros((2, steps))
    for piece in slices(frames):
        step = ((piece.start_us + piece.duration_us // 2 - start_us) * steps // (end_us - start_us)).clip(0, steps - 1)
        sums[0] += np.bincount(step, (piece.energy() @ piece.gains("A")) * piece.duration_us, steps)
        sums[1] += np.bincount(step, piece.duration_us, steps)
    return sums
