"""A sensor's side of the API, for `tierce replay` and the demo town."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import replace

import httpx
import numpy as np

from ml.acoustics.binary import BINARY_TYPE, write_binary
from ml.acoustics.frames import US, Frames
from ml.errors import InputError

PATIENCE_S = 60


def one_after_another(frames: Frames) -> Frames:
    """Where a file repeats a stamp, that frame and the later ones wait their turn, as a live sensor's must."""
    elapsed_us = np.cumsum(frames.duration_us) - frames.duration_us
    return replace(frames, start_us=np.maximum.accumulate(frames.start_us - elapsed_us) + elapsed_us)


def batches(frames: Frames, length_s: float) -> Iterator[Frames]:
    """Pieces of about `length_s` in which the frames follow each other at one period."""
    piece = (frames.start_us - frames.start_us[0]) // round(length_s * US)
    breaks = (np.diff(piece) != 0) | (np.diff(frames.duration_us) != 0) | (frames.start_us[1:] != frames.end_us[:-1])
    bounds = [0, *(np.flatnonzero(breaks) + 1), len(frames)]
    return (frames[first:last] for first, last in itertools.pairwise(bounds))


def send(client: httpx.Client, sensor: str, token: str, batch: Frames) -> httpx.Response:
    """Post one batch, and again while the server is busy or away. Sending twice is harmless."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": BINARY_TYPE}
    body, deadline = write_binary(batch), time.monotonic() + PATIENCE_S
    while True:
        try:
            response = client.post(f"/api/v1/sensors/{sensor}/frames", content=body, headers=headers)
            if response.status_code != 429 and response.status_code < 500:
                return response
            problem, pause = f"it answers {response.status_code}", response.headers.get("Retry-After", "")
        except httpx.TransportError as error:
            problem, pause = str(error), ""
        if time.monotonic() > deadline:
            raise InputError(f"The server at {client.base_url} takes no frames: {problem}.")
        time.sleep(int(pause) if pause.isdecimal() else 1)
