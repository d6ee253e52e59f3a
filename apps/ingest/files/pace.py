"""The start and duration of each frame, from stamps that jitter, repeat and leave gaps."""

import numpy as np

from apps.ingest.files.remarks import NoFramesError
from ml.acoustics.frames import MAX_PERIOD_S, US, period_us
from ml.errors import gettext_noop as _


def frames(stamps_us: np.ndarray, own_us: np.ndarray | None, marks_end: bool) -> tuple[np.ndarray, np.ndarray]:
    """In the rows' own order. `own_us` are their durations, where the file gives them."""
    if (stamps_us[1:] < stamps_us[:-1]).any():
        order = stamps_us.argsort(kind="stable")
        starts, durations = frames(stamps_us[order], None if own_us is None else own_us[order], marks_end)
        starts[order], durations[order] = starts.copy(), durations.copy()
        return starts, durations
    if own_us is None:
        stamps_us, period = _spread(stamps_us)
        # Seen backwards in time, ends are starts.
        own_us = _durations(-stamps_us[::-1], period)[::-1] if marks_end else _durations(stamps_us, period)
        return _steady(stamps_us - own_us if marks_end else stamps_us, own_us), own_us
    # A row that gives its own duration moves only as far as rounding can have moved its stamp.
    return _steady(stamps_us - own_us if marks_end else stamps_us, own_us, US), own_us


def _spread(stamps: np.ndarray) -> tuple[np.ndarray, int]:
    """The stamps, and their usual step."""
    steps = np.diff(stamps)
    if not steps.any():
        raise NoFramesError(_("The frame period cannot be told: that takes at least two different times."))
    period = _usual_step(steps[steps > 0])
    if 4 * np.count_nonzero(steps) < 3 * len(stamps):
        firsts = np.flatnonzero(np.append(True, steps))
        rows_per_stamp = np.diff(firsts, append=len(stamps))
        if (sharing := int(np.median(rows_per_stamp[1:-1] if len(firsts) > 2 else rows_per_stamp))) > 1:
            # A spreadsheet dropped the stamps' last digits, so the rows that share one divide its time.
            period = round(period / sharing)
            rank = np.arange(len(stamps)) - firsts.repeat(rows_per_stamp)
            rank[: firsts[1]] += max(sharing - firsts[1], 0)
            stamps = stamps + np.minimum(rank, sharing - 1) * period
    return stamps, period_us(period / US)


def _usual_step(steps: np.ndarray) -> int:
    """The mean of the steps near the median, or the round period that jitter and rounding hide behind it."""
    steps = steps[:: len(steps) // 2**18 | 1]
    median = np.quantile(steps, 0.5, method="lower")
    near = steps[np.abs(steps - median) <= median / 3]
    mean, doubt = near.mean(), max(near.std() * 3 / len(near) ** 0.5, near.mean() * 5e-4)
    rounded = [US / round(US / mean)] if mean < US else [round(mean / US) * US]
    return round(next((period for period in (*rounded, round(mean, -3)) if abs(period - mean) <= doubt), mean))


def _durations(stamps: np.ndarray, period: int) -> np.ndarray:
    """The usual period, except where another step holds for several rows: a meter was set to another rate."""
    durations, steps = np.full(len(stamps), period), np.diff(stamps)
    odd = np.flatnonzero(((steps > period * 4 // 3) | (steps < period * 2 // 3)) & (steps > 0))
    breaks = (np.diff(odd) > 1) | (np.abs(np.diff(steps[odd])) > steps[odd[1:]] / 20)
    firsts = np.flatnonzero(np.append(True, breaks))
    lengths = np.diff(firsts, append=len(odd))
    for first, length in zip(firsts[lengths >= 5], lengths[lengths >= 5], strict=True):
        rows = odd[first : first + length]
        durations[rows] = step = min(_usual_step(steps[rows]), MAX_PERIOD_S * US)
        if (after := rows[-1] + 1) == len(steps) or steps[after] >= step:
            durations[after] = step
    return durations


def _steady(stamps: np.ndarray, durations: np.ndarray, slack_us: int = MAX_PERIOD_S * US) -> np.ndarray:
    """Frames follow each other exactly, for as long as that keeps them within half a frame of their stamps."""
    elapsed = np.cumsum(durations)
    elapsed -= durations
    slip = stamps - elapsed
    first, reach = 0, 64
    while first < len(stamps):
        ahead = slice(first, first + reach)
        off = 2 * np.abs(slip[ahead] - slip[first]) >= np.minimum(durations[ahead], slack_us)
        count = int(off.argmax()) if off.any() else len(off)
        slip[first : first + count] = slip[first]
        if count == reach:
            first, reach = first + count - 1, min(reach * 4, 2**20)
        else:
            first, reach = first + count, 64
    slip += elapsed
    return slip
