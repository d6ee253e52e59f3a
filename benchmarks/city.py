"""Live sensors and their viewers around a running Tierce, and what is seen of it meanwhile."""

import asyncio
import itertools
import resource
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import orjson
import psutil
import uvloop
import websockets
from tqdm import tqdm

from benchmarks import spectra
from benchmarks.product import add_sensors, cpu_s, memory_mb, processes, query
from benchmarks.sending import Sender, by_status, to_tierce
from ml.acoustics.binary import BINARY_TYPE, write_binary
from ml.evaluation.report import Cell, Table
from tests.product import Product

SITE = "city"
BATCH_S = 10
SAMPLE_S, GRACE_S = 5, 10
ESTIMATE_S = 15  # as the map page asks for it
GENERATOR = "(the benchmark itself)"


class Sample(NamedTuple):
    time_s: float
    pending_s: int  # sensor-seconds
    open_blocks: int
    cpu_s: dict[str, float]
    memory_mb: dict[str, float]


class City:
    def __init__(self, product: Product, sensors: int, viewers: int) -> None:
        self.product, self.port = product, product.http.base_url.port
        self.tokens = {sensor.slug: token for sensor, token in add_sensors(SITE, sensors)}
        self.answers: Counter[int] = Counter()
        self.estimates: Counter[int] = Counter()
        self.batches: list[tuple[str, int, float, float]] = []  # the sensor, its end, when due and when acknowledged
        self.messages: dict[bytes, int] = {}  # each text once, with its number
        self.seen_s: list[dict[int, float]] = [{} for _ in range(viewers)]
        self.samples: list[Sample] = []
        self.first_s = int(time.time())  # no live frame is older
        self.stopping = False

    def sender(self, slug: str, answers: Counter[int]) -> Sender:
        return to_tierce(self.port, slug, self.tokens[slug], BINARY_TYPE, answers)

    def live(self, meanwhile: Callable[[], Awaitable[object]], expected_s: float | None = None) -> None:
        """Sensors send and viewers watch until `meanwhile` returns."""
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
        with tqdm(desc="Running", total=expected_s, unit="s", leave=False, disable=None) as bar:
            uvloop.run(self._live(meanwhile, bar))

    async def _live(self, meanwhile: Callable[[], Awaitable[object]], bar: Any) -> None:
        address = f"ws://127.0.0.1:{self.port}/ws/sites/{SITE}?form=columns"
        sockets = [await websockets.connect(address, proxy=None, max_size=None) for _ in self.seen_s]
        self.first_s = int(time.time()) - BATCH_S
        async with asyncio.TaskGroup() as tasks:
            watching = [tasks.create_task(self._watch(*viewer)) for viewer in zip(sockets, self.seen_s, strict=True)]
            watching += [tasks.create_task(self._follow_estimate(number)) for number in range(len(sockets))]
            sampling = tasks.create_task(self._sample(bar))
            sending = [tasks.create_task(self._send(*sensor)) for sensor in enumerate(self.tokens)]
            await meanwhile()
            self.stopping = True
            sampling.cancel()
            await asyncio.gather(*sending)
            await asyncio.sleep(GRACE_S)
            for task in watching:
                task.cancel()
        await asyncio.gather(*(socket.close() for socket in sockets))

    async def _send(self, number: int, slug: str) -> None:
        """Sensors are spread evenly over the length of a batch. One that was held up catches up."""
        sender = self.sender(slug, self.answers)
        for due_s in itertools.count(self.first_s + BATCH_S + 1 + BATCH_S * number / len(self.tokens), BATCH_S):
            await asyncio.sleep(due_s - time.time())
            if self.stopping:
                return sender.close()
            await sender.deliver(write_binary(spectra.frames(number, int(due_s) - BATCH_S, BATCH_S)))
            self.batches.append((slug, int(due_s), due_s, time.time()))

    async def _watch(self, socket: Any, seen_s: dict[int, float]) -> None:
        while True:
            text = await socket.recv(decode=False)
            if b'"columns"' in text[:30]:
                seen_s[self.messages.setdefault(text, len(self.messages))] = time.time()

    async def _follow_estimate(self, number: int) -> None:
        path = f"/api/v1/sites/{SITE}/estimate.geojson"
        asker = Sender(self.port, path, {"Accept-Encoding": "gzip"}, self.estimates, "GET")
        await asyncio.sleep(BATCH_S + ESTIMATE_S * number / len(self.seen_s))
        with closing(asker):
            while True:
                await asyncio.gather(asker.deliver(b""), asyncio.sleep(ESTIMATE_S))

    async def _sample(self, bar: Any) -> None:
        while True:
            self.samples.append(await asyncio.to_thread(self._look))
            bar.update(round(self.samples[-1].time_s - self.samples[0].time_s) - bar.n)
            await asyncio.sleep(SAMPLE_S)

    def _look(self) -> Sample:
        groups = processes(self.product)
        pending_s, open_blocks = query(
            """SELECT (SELECT coalesce(sum(end_s - start_s), 0)::int8 FROM ingest_pending),
                      (SELECT count(*) FROM ingest_block WHERE open_since IS NOT NULL)"""
        )
        used_s = {name: cpu_s(group) for name, group in groups.items()} | {GENERATOR: cpu_s([psutil.Process()])}
        memory = {name: memory_mb(group) for name, group in groups.items()}
        return Sample(time.time(), pending_s, open_blocks, used_s, memory)

    def delays_s(self) -> np.ndarray:
        """(viewers, batches): from the acknowledgement to the first message with that batch, or infinity."""
        told: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for text, number in self.messages.items():
            columns = orjson.loads(text)["columns"]
            for slug, end_s in zip(columns["sensor"], columns["end_s"], strict=True):
                told[slug].append((end_s or 0, number))
        never = len(self.messages)
        firsts = [next((n for told_s, n in told[slug] if told_s >= end_s), never) for slug, end_s, *_ in self.batches]
        seen_s = np.array([[own.get(number, np.inf) for number in range(never + 1)] for own in self.seen_s])
        return (seen_s[:, firsts] - [acknowledged_s for *_, acknowledged_s in self.batches]).astype(np.float32)

    def tables(self, title: str, more: dict[str, Cell]) -> list[Table]:
        delays_s, (due_s, acknowledged_s) = self.delays_s(), np.array([batch[2:] for batch in self.batches]).T
        first, last = self.samples[0], self.samples[-1]
        figures: dict[str, Cell] = {
            "Live batches acknowledged": len(self.batches),
            "Their answers, by status": by_status(self.answers),
            "The viewers' estimates, by status": by_status(self.estimates),
            "From due to acknowledged, p95, ms": round(1000 * _percentile(acknowledged_s - due_s, 95)),
            **{f"From acknowledgement to a viewer, p{p}, s": f"{_percentile(delays_s, p):.2f}" for p in (50, 95, 99)},
            "Batches that some viewer never saw": int(np.isinf(delays_s).any(axis=0).sum()),
            "Memory of all processes at its peak, MB": round(max(sum(s.memory_mb.values()) for s in self.samples)),
        }
        overall = Table(title, {name: {"Figure": figure} for name, figure in (figures | more).items()})
        course = Table("As it went")
        bounds_s = np.linspace(first.time_s, last.time_s + 1, min(10, len(self.samples) // 2 or 1) + 1)
        for start_s, end_s in itertools.pairwise(bounds_s):
            samples = [sample for sample in self.samples if start_s <= sample.time_s < end_s]
            own_s = delays_s[:, (acknowledged_s >= start_s) & (acknowledged_s < end_s)]
            if samples and own_s.size:
                course.rows[f"To {end_s - first.time_s:.0f} s"] = {
                    "Most sensor-seconds awaiting analysis": max(sample.pending_s for sample in samples),
                    "To a viewer, p95, s": f"{_percentile(own_s, 95):.2f}",
                    "Open blocks": samples[-1].open_blocks,
                    "Memory, MB": round(sum(samples[-1].memory_mb.values())),
                }
        usage = Table("By process")
        for name, used_s in last.cpu_s.items():
            usage.rows[name] = {
                "Cores": f"{(used_s - first.cpu_s.get(name, 0)) / (last.time_s - first.time_s):.2f}",
                "Peak memory, MB": round(max(sample.memory_mb.get(name, 0) for sample in self.samples)) or None,
            }
        return [overall, course, usage]


def _percentile(values: np.ndarray, percent: float) -> float:
    return float(np.percentile(values, percent, method="higher"))  # which can be infinite
