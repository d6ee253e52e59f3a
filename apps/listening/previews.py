"""Synthesized scenes in Redis: shared by all listeners, bounded in size, and made once.

The cache knows nothing of who may hear what, so a view must find the sensor among those visible before it looks here.
"""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import orjson
from django.db.models import Count, Max

from apps.ingest.reading import Span, blocks_in
from apps.sensors.limits import shared_redis
from apps.sensors.models import Sensor
from ml.presence.model import current_model
from ml.synthesis.scene import MARGIN_S

MAX_BYTES = 128 * 2**20
LIFETIME_S = 3600
_INDEX = "tierce:scenes"  # "key size", scored by last use


@dataclass(frozen=True)
class Order:
    sensor_id: int
    start_s: int
    end_s: int
    stems: tuple[str, ...]
    judge: int | None = None  # the key of the model, so that what is heard agrees with the charts

    @property
    def span(self) -> Span:
        return Span.of_seconds(self.sensor_id, self.start_s, self.end_s, MARGIN_S)

    def key(self, sensor: Sensor) -> str:
        """Changes with anything that changes the sound: late frames, a calibration or the model."""
        inputs = (
            self,
            blocks_in(self.span).aggregate(Count("pk"), Max("pk")),
            list(sensor.placements.values_list("since", "calibration_db")),
        )
        return hashlib.sha256(repr((*inputs, sensor.slug, current_model().number)).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Preview:
    wav: bytes = b""
    full_scale_db: float = 0
    gaps: Sequence[Sequence[int]] = ()  # in seconds from its start
    sources: Sequence[str] = ()
    status: int = 200
    problem: str = ""  # why there is no sound
    model: str = ""  # that told its sources apart


def fetch(key: str) -> Preview | None:
    if (stored := shared_redis().getex(f"{_INDEX}:{key}", ex=LIFETIME_S)) is None:
        return None
    assert isinstance(stored, bytes)
    shared_redis().zadd(_INDEX, {f"{key} {len(stored)}": time.time()})
    facts, _, wav = stored.partition(b"\n")
    return Preview(wav, *orjson.loads(facts))


def keep(key: str, preview: Preview) -> None:
    stored = orjson.dumps(astuple(preview)[1:]) + b"\n" + preview.wav
    steps = shared_redis().pipeline()
    steps.set(f"{_INDEX}:{key}", stored, ex=LIFETIME_S)
    steps.zadd(_INDEX, {f"{key} {len(stored)}": time.time()})
    steps.zrange(_INDEX, 0, -1, desc=True)
    total = 0
    for entry in steps.execute()[-1]:
        other, size = entry.decode().split()
        if (total := total + max(int(size), 2**16)) > MAX_BYTES:
            steps.delete(f"{_INDEX}:{other}")
            steps.zrem(_INDEX, entry)
    steps.execute()
