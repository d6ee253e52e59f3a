"""A city's sensors live, with viewers connected and history being read."""

import asyncio
import time

import click
import httpx
import numpy as np

from benchmarks import reading, spectra
from benchmarks.city import BATCH_S, SITE, City
from benchmarks.product import running
from ml.evaluation.report import Cell

READ_PAUSE_S = 0.5
MAP_PAUSE_S = 3


@click.command(context_settings={"show_default": True})
@click.option("--minutes", default=10.0)
@click.option("--sensors", default=2000)
@click.option("--viewers", default=100)
@click.option("--history", default=200, help="The sensors that have a year of history to read. 0 reads none.")
def main(minutes: float, sensors: int, viewers: int, history: int) -> None:
    with running() as product:
        if history:
            reading.prepare(history)
        city, map_ms, read_ms = City(product, sensors, viewers), [], {}

        async def meanwhile() -> None:
            end_s = time.time() + 60 * minutes
            await asyncio.sleep(BATCH_S)
            maps = asyncio.to_thread(lambda: map_ms.extend(_read_map(product.url, end_s)))
            # About two thirds of the time, so that the load outlasts it even if answers are slow.
            rounds = max(int(minutes * 60 / 1.5 / (26 * READ_PAUSE_S)), 1)
            reads = asyncio.to_thread(
                lambda: history and read_ms.update(reading.measure(product.url, rounds, READ_PAUSE_S))
            )
            await asyncio.gather(maps, reads)

        city.live(meanwhile, 60 * minutes)
    title = f"{sensors} sensors and {viewers} viewers for {minutes:g} minutes, on {spectra.source()}"
    more: dict[str, Cell] = {
        f"The latest map of all of them, p{p}, ms": round(np.percentile(map_ms, p)) for p in (50, 95)
    }
    for table in city.tables(title, more):
        print(table.markdown())
    if read_ms:
        print(f"### Reading meanwhile\n\n{reading.table(read_ms)}\n")


def _read_map(url: str, end_s: float) -> list[float]:
    took_ms: list[float] = []
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        while not took_ms or time.time() < end_s:
            answer = client.get(f"/api/v1/sites/{SITE}/columns").raise_for_status()
            took_ms.append(1000 * answer.elapsed.total_seconds())
            time.sleep(MAP_PAUSE_S)
    return took_ms


if __name__ == "__main__":
    main()
