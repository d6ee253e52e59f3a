"""VictoriaMetrics and InfluxDB, each on loopback in a folder of its own. Levels go to both as whole tenths."""

import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

import click
import httpx
import numpy as np
import orjson
import psutil

from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import Frames
from tests.product import eventually

NAMES = [f"b{number}" for number in range(len(STANDARD_HZ))]
Encoder = Callable[[int, Frames], bytes]


def _lines(sensor: int, frames: Frames) -> bytes:
    line = f"level,sensor={sensor} {','.join(f'{name}=%di' for name in NAMES)} %d"
    rows = np.column_stack([frames.tenths, frames.start_us // 1000]).tolist()
    return "\n".join(line % tuple(row) for row in rows).encode()


def _series(sensor: int, frames: Frames) -> bytes:
    stamps = (frames.start_us // 1000).tolist()
    return b"\n".join(
        orjson.dumps(
            {"metric": {"__name__": f"level_{name}", "sensor": str(sensor)}, "values": values, "timestamps": stamps}
        )
        for name, values in zip(NAMES, frames.tenths.T.tolist(), strict=True)
    )


class Peer:
    name: ClassVar[str]
    program: ClassVar[str]
    package: ClassVar[str]
    formats: ClassVar[dict[str, tuple[str, Encoder]]]  # with the path that takes each

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, _free_port()
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", trust_env=False, timeout=120)
        self.process = psutil.Popen(self.command(), cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    @classmethod
    def require(cls) -> None:
        if not shutil.which(cls.program):
            raise click.ClickException(f"{cls.name} is not installed. On Debian: apt install {cls.package}")

    @classmethod
    @contextmanager
    def running(cls) -> Iterator["Peer"]:
        with TemporaryDirectory(prefix="tierce-benchmark-") as folder:
            peer = cls(Path(folder))
            try:
                eventually(peer._answers)
                peer.prepare()
                yield peer
            finally:
                peer.process.kill()
                peer.process.wait()

    def command(self) -> list[str]:
        raise NotImplementedError

    def prepare(self) -> None:
        pass

    def flush(self) -> None:
        """Have it write what it holds in memory."""
        raise NotImplementedError

    def compact(self) -> int:
        """Returns its bytes on disk, once it has made them as few as it can."""
        raise NotImplementedError

    def first_band(self, sensor: int) -> list[int]:
        raise NotImplementedError

    def _answers(self) -> bool:
        try:
            return self.http.get("/ping").is_success
        except httpx.TransportError:
            return False

    def _settled_bytes(self, *names: str) -> int:
        sizes: list[int] = []
        while len(sizes) < 4 or len(set(sizes[-4:])) > 1:
            time.sleep(1)
            files = [path.stat() for name in names for path in (self.folder / name).rglob("*") if path.is_file()]
            sizes.append(sum(min(file.st_size, 512 * file.st_blocks) for file in files))  # some files are sparse
        return sizes[-1]


class VictoriaMetrics(Peer):
    name, program, package = "VictoriaMetrics", "victoria-metrics", "victoria-metrics"
    formats = {"JSON lines": ("/api/v1/import", _series), "line protocol": ("/write?precision=ms", _lines)}

    def command(self) -> list[str]:
        return [self.program, f"-httpListenAddr=127.0.0.1:{self.port}", "-storageDataPath=.", "-retentionPeriod=100y"]

    def flush(self) -> None:
        self.http.get("/internal/force_flush").raise_for_status()

    def compact(self) -> int:
        self._settled_bytes("data")
        self.http.get("/internal/force_merge").raise_for_status()
        return self._settled_bytes("data", "indexdb")

    def first_band(self, sensor: int) -> list[int]:
        answer = self.http.get("/api/v1/export", params={"match[]": f'level_b0{{sensor="{sensor}"}}'})
        series = map(orjson.loads, answer.raise_for_status().content.splitlines())
        return [v for _, v in sorted(p for one in series for p in zip(one["timestamps"], one["values"], strict=True))]


class InfluxDB(Peer):
    name, program, package = "InfluxDB", "influxd", "influxdb"
    formats = {"line protocol": ("/write?db=noise&precision=ms", _lines)}

    def command(self) -> list[str]:
        (self.folder / "influxdb.conf").write_text(f"""
            reporting-enabled = false
            bind-address = "127.0.0.1:{_free_port()}"
            [meta]
            dir = "{self.folder}/meta"
            [data]
            dir = "{self.folder}/data"
            wal-dir = "{self.folder}/wal"
            cache-snapshot-write-cold-duration = "2s"
            compact-full-write-cold-duration = "3s"
            [monitor]
            store-enabled = false
            [http]
            bind-address = "127.0.0.1:{self.port}"
            log-enabled = false
        """)
        return [self.program, "-config", "influxdb.conf"]

    def prepare(self) -> None:
        self.http.post("/query", params={"q": "CREATE DATABASE noise"}).raise_for_status()

    def flush(self) -> None:
        """Its log is on disk before it answers."""

    def compact(self) -> int:
        eventually(lambda: not self._settled_bytes("wal"), 120)
        return self._settled_bytes("data")

    def first_band(self, sensor: int) -> list[int]:
        asked = {"db": "noise", "q": f"SELECT b0 FROM level WHERE sensor = '{sensor}'"}
        return [value for _, value in self.http.get("/query", params=asked).json()["results"][0]["series"][0]["values"]]


PEERS = (VictoriaMetrics, InfluxDB)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
