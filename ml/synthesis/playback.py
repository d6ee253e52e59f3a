"""Sound pressure to a file that neither clips nor startles."""

import io
import wave

import numpy as np

from ml.acoustics.bands import A_GAINS, to_db
from ml.acoustics.spectra import band_energies
from ml.synthesis.carriers.signals import RATE_HZ

FADE_S = 0.02
HEADROOM_DB = 1


def full_scale_db(audio: np.ndarray) -> float:
    """The level that samples with an RMS of 1 will stand for.

    The loudest frame plays at -22 dB if it was 70 dB(A), and a third of the difference quieter or louder
    for other places, up to -18 dB: a park is audible, and still quieter than a main road.
    """
    loudest_db = float(to_db((band_energies(audio, RATE_HZ) @ A_GAINS).max(initial=0)))
    played_db = min(-22 + (loudest_db - 70) / 3, -18)
    peak_db = float(to_db(np.square(audio, dtype=float).max(initial=0)))
    return float(np.ceil(max(loudest_db - played_db, peak_db + HEADROOM_DB, 50) * 10) / 10)


def to_wav(audio: np.ndarray, full_scale_db: float) -> bytes:
    samples = audio * np.float32(32767 * 10 ** (-full_scale_db / 20))
    ramp = np.linspace(0, 1, min(round(FADE_S * RATE_HZ), len(samples)), dtype=np.float32)
    samples[: len(ramp)] *= ramp
    samples[len(samples) - len(ramp) :] *= ramp[::-1]
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        sound.writeframes(np.rint(samples).astype("<i2").tobytes())
    return file.getvalue()
