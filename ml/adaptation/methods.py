"""The ways to adapt, by name, and how much work they are given. This needs no torch."""

PRETEXT_NAMES = ("sensor-id", "time", "audio2vec")
METHODS = ("fixed-teacher", "mean-teacher", *(f"{name}-{way}" for name in PRETEXT_NAMES for way in ("frozen", "tuned")))
DEFAULT = METHODS[0]
MIN_MINUTES, ENOUGH_MINUTES = 9, 60
ENOUGH_SENSORS, ENOUGH_RECORDINGS = 3, 20
CLIP_S, MAX_CLIPS = 48, 1500  # 20 hours in all


def steps_for(minutes: float) -> int:
    return round(min(100 + 2 * minutes, 600))
