"""A CENSE sensor's `/fast`: a line for each 125 ms, of its end in Unix seconds, Leq, LAeq and the 29 bands."""

import logging
import time
from collections.abc import Callable, Iterator

import httpx
import numpy as np

from agent.timeline import Reading
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import MAX_DB, MIN_DB

POLL_S = 2  # the sensor keeps only 60 s
MAX_BYTES = 2**20  # those 60 s take a tenth of this
COLUMNS = 3 + len(STANDARD_HZ)

logger = logging.getLogger(__name__)


def poll(url: str, stopping: Callable[[], bool]) -> Iterator[Reading]:
    address, failing = url.rstrip("/").removesuffix("/fast") + "/fast", False
    with httpx.Client(timeout=10, trust_env=False) as client:  # it is a neighbour, behind no proxy
        while not stopping():
            try:
                yield from read(_fetch(client, address))
                failing = False
            except httpx.HTTPError as error:
                if not failing:
                    logger.warning("The CENSE sensor cannot be read: %s", str(error).partition("\n")[0])
                failing = True
            time.sleep(POLL_S)


def read(text: str) -> list[Reading]:
    """Reading empties the sensor's queue, so a bad line must cost no other."""
    lines = list(filter(str.strip, text.splitlines()))
    readings = list(filter(None, map(_reading, lines)))
    if len(readings) < len(lines):
        logger.warning("Lines from the sensor that are not a time and 31 levels: %d.", len(lines) - len(readings))
    return readings


def _fetch(client: httpx.Client, address: str) -> str:
    body = bytearray()
    with client.stream("GET", address) as response:
        for part in response.raise_for_status().iter_bytes():
            body += part
            if len(body) > MAX_BYTES:
                raise httpx.HTTPError(f"it sent over {MAX_BYTES >> 20} MiB")
    return body.decode(errors="replace")


def _reading(line: str) -> Reading | None:
    try:
        values = np.array(line.split(","), float)
    except ValueError:
        return None
    if len(values) != COLUMNS or not 0 < values[0] < 2**33 or not (values[3:] <= MAX_DB).all():
        return None
    return Reading(STANDARD_HZ, values[None, 3:].clip(MIN_DB), values[0])
