"""What happens in a scene, and when. A saved scenario replicates its scene."""

import json
from dataclasses import asdict, dataclass, field

from ml.errors import InputError
from ml.scenes.corpus import SPEEDS
from ml.sources import STEMS

MAX_DURATION_S = 600
_RANGES = {
    **dict.fromkeys(("level_db", "floor_db", "microphone_wind_db"), (-60, 160)),
    **dict.fromkeys(("duration_s", "reverberation_s", "passing_s"), (0, MAX_DURATION_S + 4)),
    "onset_s": (-MAX_DURATION_S, MAX_DURATION_S),
    "offset": (0, 1),
    "speed": (0, len(SPEEDS) - 1),
    "distance_m": (0, 1000),
    "tilt_db": (-10, 10),
    "seed": (0, 2**63),
}


@dataclass(frozen=True)
class Sound:
    source: str
    onset_s: float
    duration_s: float  # a shorter clip is repeated
    level_db: float  # A-weighted, while it sounds
    clip: str | None = None  # a path in the corpus; without one, any clip of the source
    offset: float = 0  # where to start in the clip, 0 to 1
    speed: int = 0  # an index into `SPEEDS`
    distance_m: float = 10  # sets air absorption and reverberation, not the level
    tilt_db: float = 0  # per octave
    passing_s: float = 0  # for a moving source, the time from its closest point to 3 dB less


@dataclass(frozen=True)
class Scenario:
    duration_s: int
    sounds: list[Sound] = field(default_factory=list)
    ambiance: str = ""
    floor_db: float = 35  # the steady sound that has no name, A-weighted
    reverberation_s: float = 1
    microphone_wind_db: float | None = None  # unweighted
    seed: int = 0

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_json(cls, text: bytes) -> "Scenario":
        try:
            fields = json.loads(text)
            scenario = cls(**{**fields, "sounds": [Sound(**sound) for sound in fields.get("sounds", [])]})
            if not (isinstance(scenario.duration_s, int) and 1 <= scenario.duration_s <= MAX_DURATION_S):
                raise ValueError(f"duration_s must be a whole number from 1 to {MAX_DURATION_S}")
            _check(scenario)
            for sound in scenario.sounds:
                _check(sound)
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"This is not a scenario: {error}.") from None
        return scenario


def _check(part: Scenario | Sound) -> None:
    if isinstance(part, Sound) and part.source not in STEMS:
        raise ValueError(f"{part.source!r} is not one of {', '.join(STEMS)}")
    for name, (low, high) in _RANGES.items():
        value = getattr(part, name, low)
        kind = int if name in ("seed", "speed") else int | float
        if not ((isinstance(value, kind) and low <= value <= high) or (value is None and name == "microphone_wind_db")):
            raise ValueError(f"{name} must be a number from {low} to {high}")
