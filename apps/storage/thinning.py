"""Old frames thinned to 1 s or dropped, where a site has asked for it. The summaries stay as they are."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from django.db import transaction
from django.db.models import BigIntegerField, Count, Exists, F, Func, Max, Min, OuterRef, QuerySet, Sum

from apps.ingest import blocks, codec
from apps.ingest.models import Block, Pending, Thinned
from apps.ingest.reading import merged, unpack
from apps.ingest.storing import hold
from apps.soundscape.models import Latest
from apps.storage.models import Retention
from ml.acoustics.bands import to_db
from ml.acoustics.frames import MISSING, US, Frames, join
from ml.acoustics.grid import cut

STEP_BLOCKS = 24  # in one transaction, which holds back the sensor's batches
PENDING_MARGIN_S = 3700  # work that waits may read the rest of its hour, and the context around that


@dataclass(frozen=True)
class Loss:
    """What a rule would take now."""

    sensors: int
    hours: float
    size: int  # in bytes
    first: datetime
    last: datetime


def preview(rule: Retention, *, drop: bool) -> Loss | None:
    """It includes what must first be analysed, and so would go a little later."""
    doomed = Block.objects.filter(sensor__site=rule.site, end_us__lte=rule.before_s(drop=drop) * US)
    if not drop:
        doomed = doomed.filter(coarse=False, end_us__gt=rule.before_s(drop=True) * US)
    found = doomed.aggregate(
        sensors=Count("sensor", distinct=True),
        length_us=Sum(F("end_us") - F("start_us")),
        size=Sum(Func("data", function="octet_length", output_field=BigIntegerField())),
        first=Min("start_us"),
        last=Max("end_us"),
    )
    if not found["sensors"]:
        return None
    first, last = (datetime.fromtimestamp(found[name] / US, UTC) for name in ("first", "last"))
    return Loss(found["sensors"], math.ceil(found["length_us"] / US / 360) / 10, found["size"], first, last)


def thin() -> Iterator[int]:
    """Apply every rule, a step at a time. Yields how many blocks each step took."""
    for sensor_id in Latest.objects.filter(sensor__site__retention__isnull=False).values_list("sensor", flat=True):
        for drop in (True, False):
            while count := _step(sensor_id, drop):
                yield count


def to_seconds(frames: Frames) -> Frames:
    """The energy mean of each second. Where only part of one was measured, its frame is as short as that part."""
    origin_us = int(frames.start_us[0]) // US * US - US
    frame, second, weight_us, _ = cut(frames, origin_us, (frames.span_us[1] - origin_us) // US + 2, US)
    order = second.argsort(kind="stable")
    frames, weight_us = frames[frame[order]], weight_us[order]
    seconds, firsts = np.unique(second[order], return_index=True)
    weights = (frames.tenths != MISSING) * weight_us[:, None].astype(float)
    with np.errstate(invalid="ignore"):
        energy = np.add.reduceat(frames.energy() * weights, firsts) / np.add.reduceat(weights, firsts)
    starts_us, durations_us = origin_us + seconds * US, np.add.reduceat(weight_us, firsts).clip(max=US)
    starts_us += (frames.start_us[firsts] - starts_us).clip(0, US - durations_us)
    return Frames.of(starts_us, durations_us, frames.bands_hz, frames.weighting, to_db(energy).round(1), frames.width)


@transaction.atomic
def _step(sensor_id: int, drop: bool) -> int:
    # The rule is read for each step, so withdrawing it stops the work.
    rule = Retention.objects.filter(site__sensors=sensor_id).first()
    if rule is None or not (ready := _ready(sensor_id, rule, drop)).exists() or not hold(sensor_id, wait=False):
        return 0
    rows = ready.values_list("pk", "data", "start_us", "shift_us", "end_us", "origin")[:STEP_BLOCKS]
    by_origin, gone = defaultdict(list), []
    for block_id, data, start_us, shift_us, end_us, origin in rows:
        if block := unpack(block_id, data, start_us, shift_us):
            by_origin[origin].append(block)
        elif drop:
            _note(sensor_id, origin, [(start_us, end_us)])
        else:
            Block.objects.filter(pk=block_id).update(coarse=True)
            continue
        gone.append(block_id)
    kept = []
    for origin, own in by_origin.items():
        sent, measured = join(block.frames for block in own), join(run for block in own for run in block.measured())
        _note(sensor_id, origin, _covered(run if drop else run[run.duration_us < US] for run in sent + measured))
        if not drop:
            kept += _coarse_rows(sensor_id, origin, measured)
    if not blocks.exchange(gone, kept):
        transaction.set_rollback(True)
        return 0
    return len(rows)


def _ready(sensor_id: int, rule: Retention, drop: bool) -> QuerySet[Block]:
    """Old enough, analysed, and in an hour that has its rollup."""
    rolled_s = Latest.objects.filter(sensor=sensor_id).values_list("rolled_s", flat=True).first() or 0
    waiting = Pending.objects.filter(
        sensor=sensor_id,
        start_s__lt=OuterRef("end_us") / US + PENDING_MARGIN_S,
        end_s__gt=OuterRef("start_us") / US - PENDING_MARGIN_S,
    )
    old = Block.objects.filter(sensor=sensor_id, end_us__lte=min(rule.before_s(drop=drop), rolled_s) * US)
    return (old if drop else old.filter(open_since=None, coarse=False)).filter(~Exists(waiting)).order_by("end_us")


def _coarse_rows(sensor_id: int, origin: int | None, runs: list[Frames]) -> list[blocks.Row]:
    thinned = [run[run.duration_us >= US] for run in runs]
    thinned += [to_seconds(short) for run in runs if len(short := run[run.duration_us < US])]
    return [
        blocks.Row.of(sensor_id, [codec.Part(piece)], origin, sealed=True)._replace(coarse=True)
        for run in join(thinned)
        for piece in blocks.cut(run)
    ]


def _covered(runs: Iterable[Frames]) -> Iterator[tuple[int, int]]:
    for run in filter(len, runs):
        ends_us = np.maximum.accumulate(run.end_us)
        breaks = np.flatnonzero(run.start_us[1:] > ends_us[:-1])
        yield from zip(run.start_us[np.r_[0, breaks + 1]].tolist(), ends_us[np.r_[breaks, -1]].tolist(), strict=True)


def _note(sensor_id: int, origin: int | None, spans_us: Iterable[tuple[int, int]]) -> None:
    """Spans that meet become one row. A gap of a second or more stays open to frames that come late."""
    if not (spans_us := merged(spans_us, US - 1)):
        return
    kind = {"sensor_id": sensor_id, "origin": origin}
    near = Thinned.objects.filter(**kind, end_us__gt=spans_us[0][0] - US, start_us__lt=spans_us[-1][1] + US)
    spans_us = merged([*spans_us, *near.values_list("start_us", "end_us")], US - 1)
    near.delete()
    Thinned.objects.bulk_create(Thinned(**kind, start_us=start_us, end_us=end_us) for start_us, end_us in spans_us)
