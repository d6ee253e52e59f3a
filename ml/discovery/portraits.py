"""What is told and played of a component. Both start from its levels in whole seconds."""

from typing import Any

import numpy as np

from ml.acoustics.bands import STANDARD_HZ, to_db, to_energy
from ml.sources import STEMS
from ml.synthesis import playback, scene

PREVIEW_S = 8
MIN_HEARD_S = 10
PAUSE_S = 5  # a longer one starts another time that it is heard


def portrait(times_s: np.ndarray, weekdays: np.ndarray, hours: np.ndarray, levels_db: np.ndarray) -> dict[str, Any]:
    """From its level in each measured second, NaN where it is not heard. Empty if that is hardly ever."""
    heard = np.isfinite(levels_db)
    if heard.sum() < MIN_HEARD_S:
        return {}
    energy = np.nan_to_num(to_energy(levels_db))
    clearest = np.convolve(np.sqrt(energy), np.ones(PREVIEW_S), "valid").argmax()

    def shares(keys: np.ndarray, count: int) -> list[float | None]:
        totals = zip(np.bincount(keys, heard, count).tolist(), np.bincount(keys, minlength=count).tolist(), strict=True)
        return [round(part / whole, 4) if whole else None for part, whole in totals]

    return {
        "presence": round(float(heard.mean()), 4),
        "times": int((np.diff(times_s[heard]) > PAUSE_S).sum()) + 1,
        "laeq_db": round(float(to_db(energy[heard].mean())), 1),
        "by_hour": shares(hours, 24),
        "by_weekday": shares(weekdays, 7),
        "clearest_s": int(times_s[clearest]),
        "clearest_db": to_db(energy[clearest : clearest + PREVIEW_S].astype(float)).clip(-60).round(1).tolist(),
    }


def preview(spectrum: np.ndarray, levels_db: list[float]) -> bytes:
    """A WAV of the component alone, as the player would make a sound that has no name."""
    gains = np.pad(to_energy(levels_db), (scene.BEFORE_S, scene.AFTER_S), "edge")
    energy = np.zeros((len(gains), len(STEMS), len(spectrum)), np.float32)
    # A faint bed in the other bands, against which the synthesizer tells a tone from noise.
    energy[:, STEMS.index("other")] = gains[:, None] * np.maximum(spectrum, spectrum.max() * 1e-5)
    energy[..., np.array(STANDARD_HZ) < 40] = 0
    audio = scene.synthesize(scene.Score(0, energy, np.zeros(len(gains), int)))
    return playback.to_wav(audio, playback.full_scale_db(audio))
