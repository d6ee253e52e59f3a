"""A sample of a site's frames to adapt on."""

import io

import numpy as np

from apps.ingest.reading import Span, measured_frames
from apps.sensors.models import Site
from apps.soundscape import history
from apps.soundscape.models import Minute
from ml.acoustics.bands import to_db
from ml.acoustics.frames import US
from ml.acoustics.grid import on_grid
from ml.adaptation.methods import CLIP_S, MAX_CLIPS
from ml.indicators.clock import zone_offsets
from ml.indicators.seconds import MARGIN_S, Unjudged
from ml.presence.context import AHEAD_S, PAST_S, SLOTS

MAX_SENSORS, RECENT_MINUTES = 100, 14 * 1440
MIN_CLIP_S = 4


def gather(site: Site, rng: np.random.Generator) -> tuple[bytes, float]:
    """The arrays of a `Material` as an npz file, and how many minutes they hold. Excluded time is left out."""
    keys = list(site.sensors.filter(latest__isnull=False).values_list("pk", flat=True))
    cells = [(key, cell) for key in rng.permutation(keys)[:MAX_SENSORS].tolist() for cell in _cells(key, rng)]
    chosen = [cells[index] for index in rng.permutation(len(cells))[: 3 * MAX_CLIPS]]
    periods = [(key, cell * CLIP_S, (cell + 1) * CLIP_S) for key, cell in chosen]
    usable = [
        period
        for period, seconds in zip(periods, history.read_seconds(periods), strict=True)
        if (seconds["unjudged"] == Unjudged.NO).sum() >= MIN_CLIP_S and not seconds["excluded"].any()
    ]
    clips, kept, judged_s = [], [], 0
    for period in sorted(usable[:MAX_CLIPS]):
        (runs,) = measured_frames([Span.of_seconds(*period, MARGIN_S)])
        energy = on_grid(runs, (period[1] - PAST_S) * US, (PAST_S + CLIP_S + AHEAD_S) * SLOTS, US // SLOTS)
        clip = to_db(energy).astype(np.float16).reshape(-1, SLOTS, energy.shape[1])
        if (there := int(np.isfinite(clip[PAST_S:-AHEAD_S]).any(axis=(1, 2)).sum())) >= MIN_CLIP_S:  # or it was thinned
            clips.append(clip)
            kept.append(period)
            judged_s += there
    sensors, starts_s, _ = np.array(kept, np.int64).reshape(-1, 3).T
    hours = (starts_s + zone_offsets(site.zone)(starts_s)) % 86_400 / 3600
    np.savez(file := io.BytesIO(), levels_db=np.array(clips), sensor=sensors, hour=hours)
    return file.getvalue(), judged_s / 60


def _cells(key: int, rng: np.random.Generator) -> list[int]:
    """Of `CLIP_S` each, that the sensor's newest minutes touch."""
    minutes = Minute.objects.filter(sensor=key).order_by("-start_s").values_list("start_s", flat=True)
    starts_s = np.array(minutes[:RECENT_MINUTES], np.int64)
    return rng.permutation(np.union1d(starts_s // CLIP_S, (starts_s + 59) // CLIP_S))[: 3 * MAX_CLIPS].tolist()
