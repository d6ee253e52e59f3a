"""A sensor as the tests drive it: over HTTP, with its token."""

import time
from datetime import UTC, datetime

import numpy as np

from ml.acoustics.bands import STANDARD_HZ
from tests.product import eventually

T0 = int(datetime(2025, 3, 10, 10, tzinfo=UTC).timestamp())


def stamp(time_s):
    return datetime.fromtimestamp(time_s, UTC).isoformat()


def just_now(length_s):
    return int(time.time()) - length_s


def street(length_s, sensor=4):
    """(frames, 29): a scene of the demo town, with traffic, voices and birds."""
    from apps.demo.sounds import frames

    return frames(sensor, T0, T0 + length_s).levels_db


def write_frames(path, levels_db, period_s=0.125, bands_hz=STANDARD_HZ, start_s=None):
    times = np.arange(len(levels_db)) * period_s
    cells = [f"{t:.3f}" if start_s is None else stamp(start_s + t) for t in times]
    lines = [",".join(["time_s" if start_s is None else "time", *(f"{band:g}" for band in bands_hz)])]
    lines += [",".join([cell, *(f"{level:.1f}" for level in row)]) for cell, row in zip(cells, levels_db, strict=True)]
    path.write_text("\n".join(lines) + "\n")
    return path


class Device:
    def __init__(self, http, sensor, token, key):
        self.http, self.sensor, self.token, self.key = http, sensor, token, key
        self.slug, self.site = sensor.slug, sensor.site
        self.path = f"/api/v1/sensors/{sensor.slug}"

    def post(self, headers=None, **request):
        return self.http.post(
            f"{self.path}/frames", headers={"Authorization": f"Bearer {self.token}", **(headers or {})}, **request
        )

    def send(self, start_s, levels_db, period_s=0.125, **fields):
        return self.post(
            json={"start": stamp(start_s), "period_s": period_s, "levels_db": np.asarray(levels_db).tolist(), **fields}
        )

    def send_level(self, start_s, level_db, period_s=1, count=1):
        """In the 1 kHz band alone, where the A-weighting is 0."""
        response = self.send(start_s, np.resize(level_db, count)[:, None], period_s, bands_hz=[1000])
        assert response.status_code == 201, response.text

    def get(self, resource, start_s=None, end_s=None, *, admin=False, headers=None, **query):
        query |= {name: stamp(bound) for name, bound in (("start", start_s), ("end", end_s)) if bound is not None}
        headers = {"Authorization": f"Bearer {self.key}"} if admin else headers
        return self.http.get(f"{self.path}/{resource}", params=query, headers=headers)

    def settle(self):
        eventually(lambda: not self.sensor.pending.exists(), 60)

    def summary(self, start_s=None, end_s=None, *, admin=True):
        self.settle()
        return self.get("summary", start_s, end_s, admin=admin).raise_for_status().json()
