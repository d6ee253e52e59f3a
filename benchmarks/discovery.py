"""A sensor-month searched for a sound, over HTTP, beside a correlation over all its frames with SciPy.

`python -m benchmarks.discovery [DAYS]`
"""

import statistics
import sys
import time

import numpy as np
from scipy.signal import oaconvolve

from benchmarks.product import add_sensors, query, running
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import US, Frames
from tests.sensors import T0, stamp, street

OWN_HOURS = 2  # the rest of the month repeats these, which takes as long to search and far less to make


def main(days: int) -> None:
    with running() as product:
        from apps.discovery import index
        from apps.ingest import blocks, codec

        ((sensor, _),) = add_sensors("month", 1)
        levels_db, own_s = street(OWN_HOURS * 3600), OWN_HOURS * 3600
        pieces = blocks.cut(Frames.of(T0 * US, US // 8, STANDARD_HZ, "Z", levels_db))
        blocks.exchange([], [blocks.Row.of(sensor.pk, [codec.Part(piece)], None, sealed=True) for piece in pieces])
        began = time.process_time()
        index.build([sensor.pk], T0, T0 + own_s, lambda done: None)
        building_s = (time.process_time() - began) / OWN_HOURS
        shifts = f"generate_series({own_s}::int8, {days * 86_400 - 1}, {own_s}) shift"
        query(f"""INSERT INTO ingest_block (sensor_id, start_us, end_us, shift_us, data, open_since)
                  SELECT sensor_id, start_us + shift * {US}, end_us + shift * {US}, 0, data, NULL
                  FROM ingest_block, {shifts};
                  INSERT INTO discovery_fingerprint (sensor_id, start_s, stamp, peaks)
                  SELECT sensor_id, start_s + shift, stamp, peaks FROM discovery_fingerprint, {shifts}; ANALYZE""")
        key, middle_s = product.run("key", "admin").stdout.strip(), T0 + days * 86_400 // 2
        # The sound comes from another sensor, so that it does not recur in each repeat.
        ((other, _),) = add_sensors("other", 1)
        sounds = Frames.of(middle_s * US, US // 8, STANDARD_HZ, "Z", street(300, 9))
        blocks.exchange([], [blocks.Row.of(other.pk, [codec.Part(sounds)], None, sealed=True)])

        def searched_s(asked: str, start_s: int) -> float:
            period = {"start": stamp(start_s), "end": stamp(start_s + 4), "at": sensor.slug}
            headers = {"Authorization": f"Bearer {key}"}
            answer = product.http.get(f"/api/v1/sensors/{asked}/occurrences", params=period, headers=headers)
            return answer.raise_for_status().elapsed.total_seconds()

        print(f"| {days} days of 125 ms frames | Seconds, median of 7 |\n|---|--:|")
        for name, asked in (("is another sensor's", other), (f"recurs every {OWN_HOURS} hours", sensor)):
            times_s = [searched_s(asked.slug, middle_s + 20 + 30 * turn) for turn in range(7)]
            print(f"| A search for a sound that {name} | {statistics.median(times_s):.2f} |")
        began, rows = time.process_time(), levels_db.T.astype(np.float32)
        oaconvolve(rows, rows[:, 31::-1], "valid", axes=1).sum(axis=0)
        peer_s = (time.process_time() - began) * days * 24 / OWN_HOURS
        print(f"| SciPy's correlation over frames in memory, once, scaled from {OWN_HOURS} hours | {peer_s:.1f} |")
        print(f"| Building the index, in CPU time, once, scaled likewise | {building_s * days * 24:.0f} |")
        (index_mb, frames_mb) = query("""SELECT (SELECT sum(length(peaks)) / 1e6 FROM discovery_fingerprint),
                                                (SELECT sum(length(data)) / 1e6 FROM ingest_block)""")
        print(f"\nThe index takes {index_mb:.0f} MB, beside {frames_mb:.0f} MB of frames.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
