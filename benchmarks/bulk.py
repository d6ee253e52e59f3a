"""Bulk ingest and bytes a frame, beside VictoriaMetrics and InfluxDB."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

import click
import numpy as np
import orjson
import uvloop
from tqdm import tqdm

from apps.ingest.sending import batches
from apps.sensors.stamps import iso
from benchmarks import spectra
from benchmarks.peers import PEERS, Encoder, Peer
from benchmarks.product import add_sensors, cpu_s, paused, processes, query, running
from benchmarks.sending import Sender, to_tierce
from ml.acoustics.binary import BINARY_TYPE, write_binary
from ml.acoustics.frames import US, Frames
from ml.evaluation.report import Cell, Table
from tests.product import Product, eventually

START_S = 1_741_600_800
LENGTHS_S = (10, 60, 900)
ROUND_S = 300
SPEED, WITH_COMPACTION = "Frames per CPU-second", "With compaction"


def as_json(batch: Frames) -> bytes:
    return orjson.dumps({"start": iso(batch.span_us[0] / US), "period_s": 0.125, "levels_db": batch.levels_db.tolist()})


@click.command(context_settings={"show_default": True})
@click.option("--sensors", default=12)
@click.option("--minutes", default=60, type=click.IntRange(15), help="Of frames from each sensor.")
def main(sensors: int, minutes: int) -> None:
    for kind in PEERS:
        kind.require()
    runs = [spectra.frames(number, START_S, 60 * minutes) for number in range(sensors)]
    what = f"{sum(map(len, runs)):,} frames of {spectra.source()}"
    speeds, sizes = Table(f"Ingest over HTTP of {what}"), Table("Bytes a frame, with indexes")
    with running() as product:
        for form, length_s in tqdm([(f, s) for f in ("binary", "JSON") for s in LENGTHS_S], leave=False, disable=None):
            speeds.rows[f"Tierce, {form}, {length_s} s batches"] = _tierce_speed(product, runs, form, length_s)
        sizes.rows |= _tierce_sizes(product, runs)
    for kind in PEERS:
        cases = [(form, length_s) for form in kind.formats for length_s in LENGTHS_S[1:]]
        for form, length_s in tqdm(cases, kind.name, leave=False, disable=None):
            with kind.running() as peer:
                speeds.rows[f"{kind.name}, {form}, {length_s} s batches"], size = _peer(peer, runs, form, length_s)
            best = sizes.rows.get(kind.name, {}).get("Bytes")
            sizes.rows[kind.name] = {"Bytes": f"{min(size, float(best or np.inf)):.1f}"}
    print(speeds.markdown(), sizes.markdown(), sep="\n")


def _deliver(senders: Iterable[Sender], runs: list[Frames], length_s: int, encode: Encoder) -> None:
    """All sensors at once, each a batch at a time."""
    bodies = [[encode(number, batch) for batch in batches(run, length_s)] for number, run in enumerate(runs)]

    async def send(sender: Sender, own: list[bytes]) -> None:
        for body in own:
            await sender.deliver(body)
        sender.close()

    async def send_all() -> None:
        await asyncio.gather(*map(send, senders, bodies))

    uvloop.run(send_all())


def _send(product: Product, sensors: list[Any], runs: list[Frames], form: str, length_s: int) -> None:
    media_type, encode = (BINARY_TYPE, write_binary) if form == "binary" else ("application/json", as_json)
    port = product.http.base_url.port
    senders = [to_tierce(port, sensor.slug, token, media_type, Counter()) for sensor, token in sensors]
    _deliver(senders, runs, length_s, lambda _, batch: encode(batch))


def _compact() -> None:
    from apps.storage import compaction

    for key in compaction.due_sensors(0):
        sum(compaction.compact(key, 0))
    query("VACUUM ingest_block")


def _tierce_speed(product: Product, runs: list[Frames], form: str, length_s: int) -> dict[str, Cell]:
    def used_s() -> float:
        return sum(map(cpu_s, processes(product).values()))

    sensors, frames = add_sensors(f"{form.lower()}-{length_s}", len(runs)), sum(map(len, runs))
    with paused(product, "analysis", "background"):
        before_s = used_s()
        _send(product, sensors, runs, form, length_s)
        ingest_s, own_s = used_s() - before_s, time.process_time()
        _compact()
        total_s = used_s() - before_s + time.process_time() - own_s
        query("DELETE FROM ingest_pending")
    return {SPEED: round(frames / ingest_s), WITH_COMPACTION: round(frames / total_s)}


def _tierce_sizes(product: Product, runs: list[Frames]) -> dict[str, dict[str, Cell]]:
    from apps.ingest.reading import Span, sent_frames

    def size(*tables: str) -> int:
        return sum(query(f"SELECT pg_total_relation_size('{table}')")[0] for table in tables)

    def check(sensors: list[Any]) -> None:
        (stored,) = sent_frames([Span(sensors[0][0].pk, *runs[0].span_us)])[0]
        assert np.array_equal(stored.tenths, runs[0].tenths), "Tierce gave back other levels"

    frames, summaries = sum(map(len, runs)), ("soundscape_minute", "soundscape_rollup")
    query("TRUNCATE ingest_block")
    before, sensors = size(*summaries), add_sensors("long", len(runs))
    _send(product, sensors, runs, "binary", 900)
    eventually(lambda: not query("SELECT 1 FROM ingest_pending LIMIT 1"), 3600)
    check(sensors)
    long, analysed = size("ingest_block") / frames, (size(*summaries) - before) / frames
    query("TRUNCATE ingest_block")
    sensors, grown = add_sensors("short", len(runs)), []
    for pieces in zip(*(batches(run, ROUND_S) for run in runs), strict=True):
        _send(product, sensors, list(pieces), "binary", 10)
        eventually(lambda: not query("SELECT 1 FROM ingest_pending LIMIT 1"), 3600)
        _compact()
        grown.append(size("ingest_block"))
    check(sensors)
    growth = np.polyfit(np.arange(len(grown)) * frames / len(grown), grown, 1)[0]
    return {
        "Tierce, from long batches or files": {"Bytes": f"{long:.1f}"},
        "Tierce, from 10 s batches: growth": {"Bytes": f"{growth:.1f}"},
        "The same with the room that open blocks reuse": {"Bytes": f"{grown[-1] / frames:.1f}"},
        "Tierce's summaries, which the peers do not keep": {"Bytes": f"{analysed:.1f}"},
    }


def _peer(peer: Peer, runs: list[Frames], form: str, length_s: int) -> tuple[dict[str, Cell], float]:
    (path, encode), frames, before_s = peer.formats[form], sum(map(len, runs)), cpu_s([peer.process])
    _deliver([Sender(peer.port, path, {}, Counter()) for _ in runs], runs, length_s, encode)
    peer.flush()
    ingest_s = cpu_s([peer.process]) - before_s
    size = peer.compact()
    total_s = cpu_s([peer.process]) - before_s
    assert peer.first_band(0) == runs[0].tenths[:, 0].tolist(), f"{peer.name} gave back other levels"
    return {SPEED: round(frames / ingest_s), WITH_COMPACTION: round(frames / total_s)}, size / frames


if __name__ == "__main__":
    main()
