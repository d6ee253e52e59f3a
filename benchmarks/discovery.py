"""A sensor-month searched for a sound, over HTTP, beside a correlation over all its frames with SciPy.

`python -m benchmarks.discovery [DAYS]`
"""

import statistics
import sys
import time

import numpy as np
from scipy.signal import oaconvolve

from benchmarks.product import add_sensors, query, running
from ml.acoustics.bands import A_GAINS, STANDARD_HZ, to_energy
from ml.acoustics.frames import US, Frames
from tests.sensors import T0, stamp, street

OWN_HOURS = 2  # the rest of the month repeats these, which takes as long to search and far less to make


def loudest_s(levels_db: np.ndarray) -> list[int]:
    """The start of the loudest 4 s in each of seven stretches. A search for the bare background ends too soon."""
    energy = (to_energy(levels_db) @ A_GAINS).reshape(-1, 4 * 8).sum(axis=1)
    return [4 * int(rows[energy[rows].argmax()]) for rows in np.array_split(np.arange(5, len(energy) - 5), 7)]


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
        key, last_s = product.run("key", "admin").stdout.strip(), T0 + days * 86_400 - own_s
        # Another sensor has the month's last hours backwards and an octave up, which is in none of the repeats.
        ((other, _),) = add_sensors("other", 1)
        strange_db = np.roll(levels_db[::-1], 3, axis=1)
        pieces = blocks.cut(Frames.of(last_s * US, US // 8, STANDARD_HZ, "Z", strange_db))
        blocks.exchange([], [blocks.Row.of(other.pk, [codec.Part(piece)], None, sealed=True) for piece in pieces])

        def searched(asked: str, start_s: int) -> tuple[float, int]:
            period = {"start": stamp(start_s), "end": stamp(start_s + 4), "at": sensor.slug}
            headers = {"Authorization": f"Bearer {key}"}
            answer = product.http.get(f"/api/v1/sensors/{asked}/occurrences", params=period, headers=headers)
            return answer.raise_for_status().elapsed.total_seconds(), len(answer.json()["occurrences"])

        print(f"| {days} days of 125 ms frames | Seconds, median of 7 |\n|---|--:|")
        cases = ("is another sensor's", other, strange_db), (f"recurs every {OWN_HOURS} hours", sensor, levels_db)
        for name, asked, own_db in cases:
            turns = [searched(asked.slug, last_s + offset_s) for offset_s in loudest_s(own_db)]
            time_s, count = map(statistics.median, zip(*turns, strict=True))
            print(f"| A search for a sound that {name}, found {count} times | {time_s:.2f} |")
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
