"""Audio to third-octave levels. Nothing else of it goes further."""

import logging
from collections.abc import Callable, Iterator

import numpy as np

from agent.audio import Audio
from agent.timeline import Reading
from ml.acoustics.filterbank import PERIOD_S, FilterBank
from ml.acoustics.frames import MAX_DB

CLIPPED = 0.999  # of full scale
REMINDER_S = 600

logger = logging.getLogger(__name__)


def is_clipped(samples: np.ndarray) -> bool:
    return bool(np.abs(samples).max(initial=0) >= CLIPPED)


def measure(audio: Audio, full_scale_db: float, stopping: Callable[[], bool] = bool) -> Iterator[Reading]:
    bank, unframed_s = FilterBank(audio.rate_hz, full_scale_db), 0.0
    warned_s: dict[str, float] = {}

    def warn(text: str) -> None:
        if abs(taken_by_s - warned_s.get(text, -np.inf)) > REMINDER_S:
            warned_s[text] = taken_by_s
            logger.warning(text)

    for samples, taken_by_s in audio.blocks:
        levels_db = bank.feed(samples).clip(max=MAX_DB)
        unframed_s += len(samples) / audio.rate_hz - len(levels_db) * PERIOD_S
        # A live microphone always has some noise. Without any it is muted, and the street is not silent.
        if audio.live and len(samples) > 1 and not np.ptp(samples):
            warn("The input is digital silence, so nothing is sent. Is it muted, or is access to it refused?")
            levels_db[:] = np.nan
        elif is_clipped(samples):
            warn("The input is clipped, so the loudest sounds read too low. Lower its gain, and calibrate again.")
        yield Reading(bank.bands_hz, levels_db, taken_by_s - unframed_s)
        if stopping():
            return
