"""Audio from a microphone, a pipe or a file, in short blocks. It is only ever in memory."""

import queue
import re
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import soundfile

from agent.clock import STEP_S, steady_s
from agent.timeline import WrongTimesError
from ml.errors import InputError

BLOCK_S = 0.25
BUFFER_S = 60  # the longest hold-up, such as a slow memory card's, that loses nothing
SETTLING_S = 1  # a microphone starts with a thump
SILENT_S = 10  # a microphone that gives no block for this long is gone
RATE_HZ = 48_000

Blocks = Iterator[tuple[np.ndarray, float]]  # samples, and a time by which the last of them was taken


@dataclass
class Audio:
    name: str  # what a calibration belongs to
    rate_hz: int
    blocks: Blocks
    live: bool  # its times are arrivals on the steady clock, and not Unix times


def microphones() -> list[str]:
    return [
        f"{device['index']:3}  {device['name']} ({device['max_input_channels']} channels)"
        for device in _sounddevice().query_devices()
        if device["max_input_channels"]
    ]


def microphone(device: str | None, rate_hz: int | None, channel: int) -> Audio:
    sounddevice = _sounddevice()
    arrived: queue.Queue[tuple[np.ndarray, float]] = queue.Queue(round(BUFFER_S / BLOCK_S))

    def take(samples: np.ndarray, *_: object) -> None:
        if not arrived.full():  # a lost block makes the later ones late, which is how any gap is found
            arrived.put((samples[:, channel].astype(float), steady_s()))

    def blocks() -> Blocks:
        try:
            with stream:
                for _ in range(round(SETTLING_S / BLOCK_S)):
                    arrived.get(timeout=SILENT_S)
                while True:
                    yield arrived.get(timeout=SILENT_S)
        except (queue.Empty, sounddevice.PortAudioError):
            raise InputError(f"The microphone {name} has stopped. Is it still plugged in?") from None

    try:
        found = sounddevice.query_devices(int(device) if device and device.isdecimal() else device, "input")
        # A card's number changes with the order in which devices were plugged in.
        name, rate_hz = re.sub(r" \(hw:\d+,\d+\)", "", found["name"]), rate_hz or RATE_HZ
        stream = sounddevice.InputStream(
            rate_hz, round(rate_hz * BLOCK_S), found["index"], channel + 1, "float32", "high", callback=take
        )
    except (sounddevice.PortAudioError, ValueError) as error:
        raise InputError(
            f"The microphone cannot be opened: {error}. `tierce agent devices` lists them, and --rate sets the rate."
        ) from None
    return Audio(f"{name}, channel {channel + 1}", rate_hz, blocks(), live=True)


def recording(path: str, channel: int, raw: dict[str, Any], *, start_s: float | None) -> Audio:
    """A file, or standard input for "-". With no start, a pipe is live, and a file is played from now."""
    name = "Standard input" if path == "-" else path
    try:
        sound = soundfile.SoundFile(sys.stdin.fileno() if path == "-" else path, closefd=False, **raw)
    except (soundfile.LibsndfileError, TypeError) as error:
        raise InputError(
            f"{name} cannot be read as audio: {getattr(error, 'error_string', error)} "
            "Samples with no header need --raw and --rate."
        ) from None
    if channel >= sound.channels:
        raise InputError(f"{name} has no channel {channel + 1}.")
    samples, live = _samples(sound, channel, name), start_s is None and not sound.seekable()
    if live:
        blocks = _as_they_come(samples, sound.samplerate)
    elif start_s is None:
        blocks = _in_time(_counted(samples, sound.samplerate, int(time.time())))
    else:
        blocks = _counted(samples, sound.samplerate, start_s)
    return Audio(f"files and pipes, channel {channel + 1}", sound.samplerate, blocks, live)


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError:
        raise InputError("A microphone needs PortAudio. Install it with `sudo apt install libportaudio2`.") from None
    return sounddevice


def _samples(sound: soundfile.SoundFile, channel: int, name: str) -> Iterator[np.ndarray]:
    try:
        while len(block := sound.read(round(BLOCK_S * sound.samplerate), always_2d=True)[:, channel]):
            if not np.isfinite(block).all():
                raise InputError(f"{name} holds samples that are not numbers.")
            yield block
    except soundfile.LibsndfileError as error:
        raise InputError(f"{name} cannot be read to its end: {error.error_string}") from None


def _counted(samples: Iterator[np.ndarray], rate_hz: int, start_s: float) -> Blocks:
    count = 0
    for block in samples:
        count += len(block)
        yield block, start_s + count / rate_hz


def _in_time(blocks: Blocks) -> Blocks:
    for block, end_s in blocks:
        time.sleep(max(end_s - time.time(), 0))
        yield block, end_s


def _as_they_come(samples: Iterator[np.ndarray], rate_hz: int) -> Blocks:
    """A thread reads the pipe, since one that is left full for a moment makes the recorder drop audio."""
    arrived: queue.Queue[tuple[np.ndarray, float] | InputError | None] = queue.Queue(round(BUFFER_S / BLOCK_S))

    def read() -> None:
        began_s = steady_s()
        try:
            for block, length_s in _counted(samples, rate_hz, 0):
                if length_s > 1.01 * (steady_s() - began_s) + STEP_S:
                    raise WrongTimesError(
                        "The audio comes faster than it could be heard. If it is a recording, say when it began "
                        "with --start. If it is live, check --rate and --channels."
                    )
                arrived.put((block, steady_s()))
        except InputError as error:
            arrived.put(error)
        finally:
            arrived.put(None)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = arrived.get(timeout=1)
        except queue.Empty:
            item = np.zeros(0), steady_s()  # so that a stalled pipe can still be stopped
        if item is None:
            return
        if isinstance(item, InputError):
            raise item
        yield item
