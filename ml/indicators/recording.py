"""The summary of frames that are all at hand, as from a file. It takes the same steps as the workers."""

from collections.abc import Callable

import numpy as np

from ml.acoustics.frames import US, Frames
from ml.acoustics.grid import windows
from ml.errors import InputError
from ml.indicators import ambiance, pleasantness
from ml.indicators.clock import QUARTER_S, DayPeriods, Offsets, weekday_and_hour
from ml.indicators.events import MAX_PAUSE_S, find_events
from ml.indicators.minutes import Minutes
from ml.indicators.seconds import MARGIN_S, SECOND, analyse, probabilities
from ml.indicators.summary import Summary, as_summaries, summarise
from ml.indicators.tally import Tallies
from ml.presence.model import Model
from ml.sources import SOURCES

MAX_SPAN_DAYS = 3660
MAX_TIMELINE_DAYS = 31


def summarise_frames(
    frames: Frames,
    model: Model | None,
    *,
    offsets: Offsets | None = None,
    periods: DayPeriods = DayPeriods(),
    pleasantness_model: str = pleasantness.DEFAULT,
    timeline: bool = False,
    progress: Callable[[float], object] = float,
) -> Summary:
    span_s = (frames.span_us[1] - frames.span_us[0]) / US
    if span_s > (limit := MAX_TIMELINE_DAYS if timeline else MAX_SPAN_DAYS) * 86_400:
        raise InputError(f"The frames span {span_s / 86_400:.0f} days, and the limit is {limit}.")
    total, kept, before = Tallies.empty(1), [], np.zeros(0, SECOND)
    for window in windows([frames], 1800 if model else 43_200, MARGIN_S):
        (seconds,) = analyse([window], model)
        quarters = np.arange(window.start_s // QUARTER_S * QUARTER_S, window.end_s + QUARTER_S, QUARTER_S)
        bounds = seconds["time_s"].searchsorted(quarters) + len(before)
        context = np.concatenate([before.view(np.uint8), seconds.view(np.uint8)]).view(SECOND)  # not field by field
        tallies, before = Tallies.of(context, bounds[:-1], bounds[1:]), context[-MAX_PAUSE_S - 1 :]
        if offsets:
            tallies = tallies.placed(periods.slices()[weekday_and_hour(quarters[:-1], offsets)] % 3)
        total = Tallies.stack([total, tallies]).total()
        kept += [seconds] * timeline
        progress(seconds["covered_us"].sum() / US)
    (summary,) = as_summaries(summarise(total, [span_s], periods=periods, pleasantness_model=pleasantness_model))
    return summary | _timeline(np.concatenate(kept), list(summary["presence"]), model) if timeline else summary


def _timeline(seconds: np.ndarray, sources: list[str], model: Model | None) -> Summary:
    """Counted from the first second, with NaN in gaps."""
    first_s = int(seconds["time_s"][0])
    lanes = np.full((len(SOURCES), seconds["time_s"][-1] + 1 - first_s), np.nan)
    lanes[:, seconds["time_s"] - first_s] = probabilities(seconds).T
    return {
        "timeline": {source: lanes[SOURCES.index(source)] for source in sources},
        "timeline_start_s": first_s,
        "ambiances": _ambiances(seconds, model, first_s),
        "events": [event.describe(lambda time_s: time_s - first_s) for event in find_events(seconds)],
    }


def _ambiances(seconds: np.ndarray, model: Model | None, first_s: int) -> list[Summary]:
    if model is None or (minutes := Minutes.of(seconds)) is None:
        return []
    kinds = zip(minutes.start_s.tolist(), ambiance.classify(minutes, model), strict=True)
    return [{"start": max(start_s - first_s, 0), "ambiance": ambiance.NAMES[kind]} for start_s, kind in kinds]
