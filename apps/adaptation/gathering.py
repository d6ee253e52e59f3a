"""A sample of a site's frames to adapt on."""

import numpy as np

from apps.ingest.reading import Span, measured_frames
from apps.sensors.models import Site
from apps.soundscape import history
from apps.soundscape.models import Minute
from ml.acoustics.bands import to_db
from ml.acoustics.frames import US
from ml.acoustics.grid import on_grid
from ml.adaptation.material import CLIP_SHAPE, Material, measured
from ml.adaptation.methods import CLIP_S, MAX_CLIPS
from ml.indicators.clock import zone_offsets
from ml.indicators.seconds import MARGIN_S, Unjudged
from ml.presence.context import AHEAD_S, PAST_S, SLOTS

MAX_SENSORS, RECENT_MINUTES = 100, 14 * 1440
MIN_CLIP_S = 4
HELD_OUT = 7  # one clip in so many


def gather(site: Site, rng: np.random.Generator) -> tuple[Material, Material]:
    """Clips to learn from, and others to score on. Excluded time is left out."""
    keys = list(site.sensors.filter(latest__isnull=False).values_list("pk", flat=True))
    cells = [(key, cell) for key in rng.permutation(keys)[:MAX_SENSORS].tolist() for cell in _cells(key, rng)]
    chosen = [cells[index] for index in rng.permutation(len(cells))[: 3 * MAX_CLIPS]]
    periods = [(key, cell * CLIP_S, (cell + 1) * CLIP_S) for key, cell in chosen]
    usable = [
        period
        for period, seconds in zip(periods, history.read_seconds(periods), strict=True)
        if (seconds["unjudged"] == Unjudged.NO).sum() >= MIN_CLIP_S and not seconds["excluded"].any()
    ]
    clips, kept = [], []
    for period in sorted(usable[:MAX_CLIPS]):
        (runs,) = measured_frames([Span.of_seconds(*period, MARGIN_S)])
        energy = on_grid(runs, (period[1] - PAST_S) * US, (PAST_S + CLIP_S + AHEAD_S) * SLOTS, US // SLOTS)
        clip = to_db(energy).astype(np.float16).reshape(-1, SLOTS, energy.shape[1])
        if measured(clip[None]).sum() >= MIN_CLIP_S:  # or it was thinned
            clips.append(clip)
            kept.append(period)
    sensors, starts_s, _ = np.array(kept, np.int64).reshape(-1, 3).T
    hours = (starts_s + zone_offsets(site.zone)(starts_s)) % 86_400 / 3600
    return split(Material(np.array(clips, np.float16).reshape(-1, *CLIP_SHAPE), sensors, hours), starts_s)


def split(clips: Material, starts_s: np.ndarray) -> tuple[Material, Material]:
    """The clock says which are held out, so the model that is live has not learnt from them either."""
    turn = (starts_s // CLIP_S + clips.sensor) % HELD_OUT
    if not 0 < (turn == 0).sum() <= len(turn) / 2:  # a few scattered files can miss their turn, or all fall on it
        turn = np.arange(len(turn)) % HELD_OUT
    town = clips[turn > 0]
    # A clip's context reaches into its neighbours.
    town.levels_db[turn[turn > 0] == 1, :PAST_S] = np.nan
    town.levels_db[turn[turn > 0] == HELD_OUT - 1, -AHEAD_S:] = np.nan
    return town, clips[turn == 0]


def _cells(key: int, rng: np.random.Generator) -> list[int]:
    """Of `CLIP_S` each, that the sensor's newest minutes touch."""
    minutes = Minute.objects.filter(sensor=key).order_by("-start_s").values_list("start_s", flat=True)
    starts_s = np.array(minutes[:RECENT_MINUTES], np.int64)
    return rng.permutation(np.union1d(starts_s // CLIP_S, (starts_s + 59) // CLIP_S))[: 3 * MAX_CLIPS].tolist()
