"""Reading history from a server with nothing else to do. `load` asks the same questions of a busy one."""

import click

from benchmarks import reading
from benchmarks.product import running


@click.command(context_settings={"show_default": True})
@click.option("--sensors", default=200)
@click.option("--requests", default=reading.REQUESTS, help="Of each kind.")
def main(sensors: int, requests: int) -> None:
    with running() as product:
        reading.prepare(sensors)
        print(f"### Reading {sensors} sensors\n\n{reading.table(reading.measure(product.url, requests))}\n")


if __name__ == "__main__":
    main()
