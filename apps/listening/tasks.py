"""These run in a queue of their own, so listening never holds up analysis."""

import numpy as np
from celery import shared_task

from apps.ingest.reading import measured_frames
from apps.listening import previews
from apps.listening.previews import Order, Preview
from apps.soundscape import judges
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import US, Frames
from ml.errors import InputError
from ml.synthesis import playback, scene


@shared_task
def make_preview(key: str, sensor_id: int, start_s: int, end_s: int, stems: list[str], judge: int | None) -> None:
    order = Order(sensor_id, start_s, end_s, tuple(stems), judge)
    previews.keep(key, _render(order, measured_frames([order.span])[0]))


@shared_task
def warm_up() -> None:
    """Load the model before the first listener waits for it."""
    _render(Order(0, 0, 1, ("other",)), [Frames.of(0, US, STANDARD_HZ, "Z", np.full((1, len(STANDARD_HZ)), 40.0))])


def _render(order: Order, runs: list[Frames]) -> Preview:
    model, no_data = judges.loaded(order.judge), Preview(status=404, problem="The sensor has no data for this moment.")
    if not (heard := [run for run in runs if len(run.between(order.start_s * US, order.end_s * US))]):
        return no_data
    try:
        scene.check_bands(heard)
    except InputError as error:
        return Preview(status=422, problem=str(error))
    score = scene.read_score(runs, order.start_s, order.end_s, model)
    if not score.bands.any():
        return no_data
    audio = scene.synthesize(score, seed=order.sensor_id, stems=order.stems)
    full_scale_db = playback.full_scale_db(audio)
    edges = np.flatnonzero(np.diff(score.bands == 0, prepend=False, append=False)).reshape(-1, 2)
    wav = playback.to_wav(audio, full_scale_db)
    return Preview(wav, full_scale_db, edges.tolist(), score.sources, model=model.version)
