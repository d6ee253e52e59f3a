"""A sensor's pieces go to the one ingest path, in as few batches as they allow."""

from collections.abc import Iterator

from apps.gateways import dnms
from apps.gateways.messages import Piece
from apps.ingest.models import Block
from apps.ingest.reading import Span, sent_frames
from apps.ingest.refusals import RefusedError, TooLargeError
from apps.ingest.settling import MAX_NAMED_CONFLICTS, Receipt
from apps.ingest.storing import store
from apps.sensors.models import Sensor
from ml.acoustics.frames import US, Frames, join
from ml.errors import InputError

MAX_BATCHES = 250  # the rate limit counts a message as one


def deliver(sensor: Sensor, pieces: list[Piece]) -> tuple[Receipt, list[str]]:
    """Returns after the commits, with the reason for each piece that was refused."""
    total, refused = Receipt(), []

    def store_all(runs: list[Frames]) -> None:
        try:
            receipt = store(sensor, join(runs)[0], live=True)
        except RefusedError:
            raise
        except InputError as error:
            if len(runs) == 1:
                refused.append(str(error))
            else:  # one wrong stamp must not cost its neighbours
                store_all(runs[: len(runs) // 2])
                store_all(runs[len(runs) // 2 :])
            return
        for name, value in vars(receipt).items():
            setattr(total, name, getattr(total, name) + value)
        del total.conflicts[MAX_NAMED_CONFLICTS:]

    if len(batches := list(_batches(_timed(sensor, pieces)))) > MAX_BATCHES:
        raise TooLargeError(f"The frames overlap, or change their bands, over {MAX_BATCHES} times.")
    for runs in batches:
        store_all(runs)
    return total, refused


def _timed(sensor: Sensor, pieces: list[Piece]) -> list[Frames]:
    runs = [piece.frames for piece in pieces if not piece.ends_only]
    if untimed := [piece.frames for piece in pieces if piece.ends_only]:
        runs += dnms.with_lengths(untimed, _ends_before(sensor, min(run.span_us[1] for run in untimed)))
    return runs


def _ends_before(sensor: Sensor, time_us: int) -> list[int]:
    blocks = Block.objects.filter(sensor=sensor, end_us__lt=time_us).order_by("-end_us")
    starts_us = blocks.values_list("start_us", flat=True)[: dnms.REMEMBERED]
    since_us = max(min(starts_us, default=0), time_us - dnms.REMEMBERED * dnms.MAX_INTERVAL_S * US)
    (runs,) = sent_frames([Span(sensor.pk, since_us, time_us)])
    return [int(end_us) for run in runs for end_us in run.end_us[run.end_us < time_us][-dnms.REMEMBERED :]]


def _batches(runs: list[Frames]) -> Iterator[list[Frames]]:
    """Within a batch every frame counts as new, so a run that may repeat another begins the next."""
    batch: list[Frames] = []
    for run in sorted(runs, key=lambda run: run.span_us):
        if batch:
            last, apart_us = batch[-1], run.span_us[0] - batch[-1].span_us[1]
            if len(join([last[:1], run[:1]])) > 1 or -2 * apart_us >= min(run.duration_us[0], last.duration_us[-1]):
                yield batch
                batch = []
            elif len(run) > 1 and 2 * abs(apart_us) < min(run.duration_us[0], US):
                run = run.delayed(-apart_us)  # jitter, which the ingest path smooths only between batches
        batch.append(run)
    if batch:
        yield batch
