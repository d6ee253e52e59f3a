"""After an outage, every sensor sends its backlog at once while it goes on sending the present."""

import asyncio
import time
from collections import Counter

import click

from benchmarks import spectra
from benchmarks.city import BATCH_S, City
from benchmarks.product import query, running
from benchmarks.sending import by_status
from ml.acoustics.binary import write_binary
from ml.evaluation.report import Cell


@click.command(context_settings={"show_default": True})
@click.option("--minutes", default=60, help="Of the outage.")
@click.option("--sensors", default=2000)
@click.option("--viewers", default=100)
@click.option("--batch-s", default=60, help="The length of a backlog's batches.")
def main(minutes: int, sensors: int, viewers: int, batch_s: int) -> None:
    answers: Counter[int] = Counter()
    more: dict[str, Cell] = {}
    with running() as product:
        city = City(product, sensors, viewers)

        async def send_backlog(number: int, slug: str) -> None:
            sender = city.sender(slug, answers)
            for start_s in range(city.first_s - 60 * minutes, city.first_s, batch_s):
                length_s = min(batch_s, city.first_s - start_s)
                await sender.deliver(write_binary(spectra.frames(number, start_s, length_s)))
            sender.close()

        async def meanwhile() -> None:
            began_s = time.time()
            await asyncio.gather(*(send_backlog(*sensor) for sensor in enumerate(city.tokens)))
            more["The backlog was acknowledged after, s"] = round(time.time() - began_s)
            behind = f"SELECT 1 FROM ingest_pending WHERE start_s < {city.first_s} LIMIT 1"
            while await asyncio.to_thread(query, behind):
                await asyncio.sleep(1)
            more["And analysed after, s"] = round(time.time() - began_s)
            more["Its answers, by status"] = by_status(answers)
            await asyncio.sleep(BATCH_S)

        city.live(meanwhile)
    for table in city.tables(f"{sensors} sensors after {minutes} minutes away, on {spectra.source()}", more):
        print(table.markdown())


if __name__ == "__main__":
    main()
