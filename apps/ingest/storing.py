"""The one way in for frames, whatever brought them."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from django.db import connection, transaction

from apps.ingest import admission, blocks, codec
from apps.ingest.models import Pending, clock_refused
from apps.ingest.reading import TOUCHING, merged
from apps.ingest.refusals import HeldError
from apps.ingest.refusals import NotActiveError as NotActiveError
from apps.ingest.settling import Neighbour, settle
from apps.ingest.settling import Receipt as Receipt
from apps.ingest.statements import Statement
from apps.sensors.models import Sensor
from apps.sensors.stamps import iso
from ml.acoustics.frames import US, Frames
from ml.errors import InputError

MAX_AHEAD_S = 900
EARLIEST_S = 946_684_800  # the year 2000; a clock that was never set says 1970
# A live batch does not wait out a long import: after these pauses it is told to come back.
HELD_PAUSES_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1.5)
_ROWS_AT_ONCE = 64

# The lock on a sensor's row makes its batches take turns, so two copies of a batch cannot both be new.
_HEAR = Statement(
    "hear",
    "int text",
    """UPDATE sensors_sensor SET last_heard = now() WHERE id = ANY(ARRAY(
           SELECT held.id FROM unnest($1, $2) AS sender (id, digest), LATERAL (
               SELECT id FROM sensors_sensor WHERE id = sender.id AND token_digest = digest AND state = 'active'
               FOR NO KEY UPDATE SKIP LOCKED) held))
       RETURNING id""",
)
_NEIGHBOURS = Statement(
    "neighbours",
    "int int8 int8",
    f"""SELECT span.sensor_id, found.* FROM unnest($1, $2, $3) AS span (sensor_id, start_us, end_us),
        LATERAL (SELECT start_us, end_us, shift_us, substring(data FOR {codec.HEADER_BYTES})
                 FROM ingest_block block WHERE {TOUCHING} OFFSET 0) found""",
)


class Batch(NamedTuple):
    sensor: Sensor
    frames: Frames
    dry_run: bool = False
    origin: int | None = None


def store(
    sensor: Sensor,
    frames: Frames,
    *,
    live: bool = False,
    dry_run: bool = False,
    origin: int | None = None,
    progress: Callable[[int], object] = int,
) -> Receipt:
    """Commit the frames that are new, with the mark that they await analysis.

    `live` checks the sensor's token and state again, and notes it as heard. `origin` names an import, for `remove`.
    """
    batch = Batch(sensor, frames, dry_run, origin)
    if live:
        pauses_s = list(HELD_PAUSES_S)
        while isinstance(outcome := store_live([batch])[0], HeldError) and pauses_s:
            time.sleep(pauses_s.pop(0))
        if isinstance(outcome, InputError):
            raise outcome
    elif problem := _clock_problem(frames):
        raise problem
    else:
        with transaction.atomic():
            hold(sensor.pk)
            outcome = Receipt() if dry_run else _add([batch], progress)[sensor.pk]
    if outcome.stored:
        Pending.announce()
    return outcome


def store_live(batches: Sequence[Batch]) -> list[Receipt | InputError]:
    """Batches of different sensors in one commit, which waits for no lock. The caller announces the new work."""
    outcomes: dict[int, Receipt | InputError] = {}
    for sensor, frames, *_ in batches:
        if problem := _clock_problem(frames):
            outcomes[sensor.pk] = problem
            clock_refused.send_robust(None, sensor_id=sensor.pk, offset_s=frames.span_us[1] / US - time.time())
    senders = {sensor.pk: sensor for sensor, *_ in batches if sensor.pk not in outcomes}
    with transaction.atomic():
        heard = {key for (key,) in _HEAR.run(senders, (sensor.token_digest for sensor in senders.values()))}
        if refused := [sensor for key, sensor in senders.items() if key not in heard]:
            outcomes |= _explain(refused)
        outcomes |= _add([batch for batch in batches if batch.sensor.pk in heard and not batch.dry_run])
    return [outcomes.get(batch.sensor.pk, Receipt()) for batch in batches]


@transaction.atomic
def remove(sensor: Sensor, origin: int) -> list[tuple[int, int]]:
    """Delete what an import stored. Returns its spans in seconds, for the caller to forget in the same transaction."""
    hold(sensor.pk)
    spans_us = []
    with connection.cursor() as cursor:
        for table in ("ingest_block", "ingest_thinned"):
            cursor.execute(
                f"DELETE FROM {table} WHERE sensor_id = %s AND origin = %s RETURNING start_us, end_us",
                [sensor.pk, origin],
            )
            spans_us += cursor.fetchall()
    # A block spans its gaps. Others' frames may have been thinned there, whose figures cannot be computed again.
    thinned_us = merged(sensor.thinned.values_list("start_us", "end_us"))
    thinned_s = [(-(-start_us // US), end_us // US) for start_us, end_us in thinned_us]
    return list(_outside(merged((start_us // US, -(-end_us // US)) for start_us, end_us in spans_us), thinned_s))


def _outside(spans: list[tuple[int, int]], holes: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Both are in order."""
    ahead = deque(hole for hole in holes if hole[0] < hole[1])
    for start, end in spans:
        while ahead and ahead[0][0] < end:
            if start < ahead[0][0]:
                yield start, ahead[0][0]
            if (start := max(start, ahead[0][1])) > end:
                break
            ahead.popleft()
        if start < end:
            yield start, end


def hold(sensor_id: int, *, wait: bool = True) -> bool:
    """Keep all else from changing the sensor's blocks until the transaction ends. Returns whether it could."""
    with connection.cursor() as cursor:
        lock = "FOR NO KEY UPDATE" if wait else "FOR NO KEY UPDATE SKIP LOCKED"
        cursor.execute(f"SELECT 1 FROM sensors_sensor WHERE id = %s {lock}", [sensor_id])
        return bool(cursor.rowcount)


def _add(batches: Sequence[Batch], progress: Callable[[int], object] = int) -> dict[int, Receipt]:
    """The caller holds the sensors."""
    if not batches:
        return {}
    neighbours: dict[int, list[Neighbour]] = {batch.sensor.pk: [] for batch in batches}
    starts_us, ends_us = zip(*(batch.frames.span_us for batch in batches), strict=True)
    for key, *row in _NEIGHBOURS.run(neighbours, (us - US for us in starts_us), (us + US for us in ends_us)):
        neighbours[key].append(Neighbour(*row))
    receipts = {}

    def rows() -> Iterator[blocks.Row]:
        for sensor, frames, _, origin in batches:
            new, shift_us, receipts[sensor.pk] = settle(sensor.pk, frames, neighbours[sensor.pk])
            progress(len(frames) - len(new))
            for piece in blocks.cut(new):
                yield blocks.Row.of(sensor.pk, [codec.Part(piece, shift_us)], origin)
                progress(len(piece))

    remaining = rows()
    while some := list(islice(remaining, _ROWS_AT_ONCE)):
        blocks.insert(some, to_analyse=True)
    return receipts


def _explain(refused: list[Sensor]) -> dict[int, InputError]:
    current, errors = Sensor.objects.in_bulk([sensor.pk for sensor in refused]), {}
    for sensor in refused:
        try:
            if sensor.pk not in current or current[sensor.pk].token_digest != sensor.token_digest:
                raise admission.wrong_token(sensor.slug)
            admission.check_state(sensor.slug, current[sensor.pk].state)
            raise HeldError(f"Other frames of {sensor.slug} are being stored or removed. Try again.")
        except InputError as error:
            errors[sensor.pk] = error
    return errors


def _clock_problem(frames: Frames) -> InputError | None:
    start_us, end_us = frames.span_us
    if end_us > (time.time() + MAX_AHEAD_S) * US:
        return InputError(
            f"The frames end {(end_us / US - time.time()) / 3600:.1f} hours in the future; "
            f"it is now {iso(int(time.time()))}. "
            "Check the sensor's clock and time zone."
        )
    if start_us < EARLIEST_S * US:
        return InputError("The frames start before the year 2000. Check the sensor's clock.")
    return None
