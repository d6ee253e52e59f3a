"""What real spectra cost to keep."""

import numpy as np
from django.db import connection

from apps.ingest import codec
from apps.ingest.reading import Span, sent_frames
from apps.ingest.storing import store
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import US, Frames
from tests.sensors import T0


def test_a_real_frame_takes_under_26_bytes_with_its_indexes(data, device):
    def size():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_total_relation_size('ingest_block')")
            return cursor.fetchone()[0]

    paths = sorted(data.glob("eval/*/frames/*.csv"))
    levels_db = np.concatenate([np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:] for path in paths])
    assert len(levels_db) > codec.MAX_FRAMES  # so that none repeats within a block
    frames = Frames.of(T0 * US, 125_000, STANDARD_HZ, "Z", np.resize(levels_db, (200 * codec.MAX_FRAMES, 29)))
    before = size()
    store(device.sensor, frames)
    print(f"{(size() - before) / len(frames):.2f} bytes a frame")
    assert (size() - before) / len(frames) < 26
    assert np.array_equal(sent_frames([Span(device.sensor.pk, *frames.span_us)])[0][0].tenths, frames.tenths)
