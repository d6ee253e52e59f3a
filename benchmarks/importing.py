"""A long file is imported and analysed while a city's sensors are live."""

import asyncio
import time

import click

from benchmarks import spectra
from benchmarks.city import BATCH_S, City
from benchmarks.files import write_log
from benchmarks.product import add_sensors, running
from ml.evaluation.report import Cell


@click.command(context_settings={"show_default": True})
@click.option("--days", default=30.0, help="Of the file, at 1 s.")
@click.option("--sensors", default=2000)
@click.option("--viewers", default=100)
def main(days: float, sensors: int, viewers: int) -> None:
    more: dict[str, Cell] = {}
    with running() as product:
        path, ((meter, _),) = write_log(product.home.with_name("log.csv"), days), add_sensors("campaign", 1)
        city = City(product, sensors, viewers)

        async def meanwhile() -> None:
            await asyncio.sleep(BATCH_S)
            began_s = time.time()
            await asyncio.to_thread(product.run, "import", path, "--sensor", meter.slug, "--wait")
            more["The file was stored and analysed after, s"] = round(time.time() - began_s)

        city.live(meanwhile)
    for table in city.tables(f"{days:g} days imported beside {sensors} sensors, on {spectra.source()}", more):
        print(table.markdown())


if __name__ == "__main__":
    main()
