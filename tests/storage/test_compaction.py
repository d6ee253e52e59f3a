import time

import numpy as np
import pytest
from django.db import connection, transaction

from apps.ingest import codec
from apps.ingest.models import Block
from apps.ingest.reading import Span, measured_frames, newest_end_s, read_blocks, sent_frames
from apps.ingest.storing import remove, store
from apps.sensors.limits import shared_redis
from apps.storage import compaction
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import US, Frames
from tests.product import eventually
from tests.sensors import T0, street


def batch(start_s, levels_db, period_us=125_000, bands_hz=STANDARD_HZ, width="third"):
    return Frames.of(round(start_s * US), period_us, bands_hz, "Z", np.array(levels_db, float), width)


def compact(sensor):
    def is_done():
        sum(compaction.compact(sensor.pk, 0))
        return not sensor.blocks.exclude(open_since=None).filter(end_us__lt=(time.time() - 200) * US).exists()

    eventually(is_done)


def everything(sensor):
    span = [Span(sensor.pk, 0, 2**61)]
    runs = [*sent_frames(span)[0], *measured_frames(span)[0]]
    return newest_end_s(sensor.pk), [
        (run.bands_hz, run.width, run.start_us.tolist(), run.duration_us.tolist(), run.tenths.tolist()) for run in runs
    ]


def unruly_batches(seed):
    """Jitter, gaps, placeholders, other layouts, re-sends and conflicts, in any order."""
    random = np.random.default_rng(seed)
    levels_db = random.integers(300, 700, (900, 3)) / 10
    levels_db[100:140, 1] = levels_db[400:406, 2] = levels_db[500:503] = 0
    for _ in range(70):
        first, count = random.integers(40) * 20, random.choice([5, 20, 20, 20, 40])
        start_s = T0 + first / 8 + random.uniform(-0.03, 0.03)
        wrong_db, width = random.choice([0, 1], p=[0.9, 0.1]), random.choice(["third", "octave"], p=[0.95, 0.05])
        yield batch(start_s, levels_db[first : first + count] + wrong_db, bands_hz=(250, 500, 1000), width=str(width))


@pytest.mark.parametrize("seed", range(4))
def test_compaction_changes_no_receipt_and_no_frame(make_device, seed):
    plain, compacted = make_device().sensor, make_device().sensor
    for number, frames in enumerate(unruly_batches(seed)):
        assert store(compacted, frames) == store(plain, frames)
        if number % 14 == 13:
            compact(compacted)
    assert compacted.blocks.count() < plain.blocks.count() / 2
    assert everything(compacted) == everything(plain)


def test_the_worker_fills_blocks_and_leaves_the_rest_open(device):
    levels_db = street(330)
    for second in range(0, 330, 10):
        device.send(T0 + second, levels_db[8 * second :][:80])
    before = device.summary()
    shared_redis().delete("tierce:scheduled:apps.storage.tasks.compact_blocks")  # it is due at once
    eventually(lambda: device.sensor.blocks.count() == 4, 90)
    sealed = device.sensor.blocks.get(open_since=None)
    assert codec.read_header(sealed.data)[3:] == (2400, 125_000, 0, codec.PREDICTED, 30)
    assert not device.sensor.pending.exists()
    assert device.get("frames", T0, T0 + 330, period_s=0.125, admin=True).json()["levels_db"] == levels_db.tolist()
    assert device.send(T0 + 295, levels_db[2360:2440]).json()["resent"] == 80
    assert device.summary() == before


def test_the_command_seals_all_but_the_newest(product, device):
    for start_s in (T0, T0 + 1, T0 + 5000, int(time.time()) - 5):
        device.send_level(start_s, 50)
    assert "blocks compacted" in product.run("compact").stdout
    blocks = device.sensor.blocks.order_by("end_us")
    assert [(block.end_us - block.start_us, bool(block.open_since)) for block in blocks] == [
        (2 * US, False),
        (US, False),
        (US, True),
    ]


def test_an_import_is_removed_alone_after_compaction(device):
    for number, origin in enumerate([7, None, 7, 8, 7]):
        store(device.sensor, batch(T0 + 1000 * (number == 4) + number, street(1)), origin=origin)
    compact(device.sensor)
    assert remove(device.sensor, 7) == [(T0, T0 + 3), (T0 + 1004, T0 + 1005)]
    assert everything(device.sensor)[1][0][2][::8] == [(T0 + 1) * US, (T0 + 3) * US]


def test_a_damaged_block_is_kept_and_its_neighbours_are_merged(device):
    for second in range(4):
        store(device.sensor, batch(T0 + second, street(1)))
    _, second, third, _ = device.sensor.blocks.order_by("end_us")
    Block.objects.filter(pk=second.pk).update(data=bytes(second.data)[:-9])
    Block.objects.filter(pk=third.pk).update(data=b"\x07")
    assert device.sensor.pk in compaction.due_sensors(0)
    compact(device.sensor)
    assert device.sensor.blocks.filter(pk__in=[second.pk, third.pk]).count() == 2
    assert [block.counts for _, block in read_blocks([Span(device.sensor.pk, 0, 2**61)])] == [[8, 8]]


def test_blocks_that_go_while_they_are_merged_do_not_come_back(device, monkeypatch):
    for second in range(2):
        store(device.sensor, batch(T0 + second, street(1)), origin=7)
    seal = codec.seal
    monkeypatch.setattr(codec, "seal", lambda parts: remove(device.sensor, 7) and seal(parts))
    assert not list(compaction.compact(device.sensor.pk, 0))
    assert not device.sensor.blocks.exists()


def test_the_room_of_open_blocks_is_used_again(make_device):
    def size_after(sensor, start_s):
        with transaction.atomic():
            for second in range(start_s, start_s + 1200, 10):
                store(sensor, batch(second, street(10)))
            sensor.pending.all().delete()
        compact(sensor)
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_relation_size('ingest_block')")
            (size,) = cursor.fetchone()
            cursor.execute("VACUUM (TRUNCATE false, INDEX_CLEANUP on) ingest_block")
        return size

    sensor = make_device().sensor
    sizes = [size_after(sensor, T0 + 1200 * number) for number in range(4)]
    assert sizes[-1] - sizes[0] < 1.5 * 120 * len(codec.encode(batch(T0, street(10))))  # and not three times
