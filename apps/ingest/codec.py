"""The stored form of a block. docs/architecture.md describes it; a change needs a new version."""

import struct
from functools import lru_cache

import numpy as np
import zstandard

from ml.acoustics.bands import NOMINAL_HZ, Bands, band_number
from ml.acoustics.frames import Frames

VERSION = 1
# Version, weighting, a bit for each band number, frames, and their period (0 if each has its own timing).
_HEADER = struct.Struct("<BcQHQ")
MAX_FRAMES = 2400


def encode(frames: Frames) -> bytes:
    """Everything but the first frame's start. Levels change little in time, so their differences compress well."""
    steps = np.diff(frames.tenths, axis=0, prepend=np.zeros_like(frames.tenths[:1]))  # int16: wraps, and wraps back
    zigzag = np.ascontiguousarray((steps << 1) ^ (steps >> 15), "<i2")
    planes = zigzag.view(np.uint8).reshape(*steps.shape, 2).T
    period_us = int(frames.duration_us[0])
    gaps_us = frames.start_us[1:] - frames.end_us[:-1]
    timing = b""
    if gaps_us.any() or (frames.duration_us != period_us).any():
        period_us, timing = 0, np.concatenate([frames.duration_us, gaps_us]).astype("<i8").tobytes()
    header = _HEADER.pack(VERSION, frames.weighting.encode(), _mask(frames.bands_hz), len(frames), period_us)
    # A zstd block ends where each plane does, so that each gets its own code table.
    packer = zstandard.ZstdCompressor(level=1, write_checksum=True).compressobj(planes.size + len(timing))
    low = packer.compress(planes[0].tobytes()) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    return header + low + packer.compress(planes[1].tobytes() + timing) + packer.flush()


def decode(data: bytes | memoryview, start_us: int) -> Frames:
    version, weighting, mask, count, period_us = _HEADER.unpack_from(data)
    if version != VERSION:
        raise ValueError(f"This block has version {version}, which is unknown to this release.")
    bands_hz, body = _bands(mask), zstandard.decompress(data[_HEADER.size :])
    low, high = np.frombuffer(body, np.uint8, 2 * count * len(bands_hz)).reshape(2, -1, count).astype(np.uint16)
    zigzag = low | high << 8
    tenths = np.cumsum(((zigzag >> 1) ^ -(zigzag & 1)).view(np.int16).T, axis=0, dtype=np.int16)
    if period_us:
        durations, offsets = np.full(count, period_us), np.arange(count) * period_us
    else:
        durations, gaps_us = np.split(np.frombuffer(body, "<i8", offset=2 * tenths.size), [count])
        offsets = np.concatenate([[0], np.cumsum(durations[:-1] + gaps_us)])
    return Frames(start_us + offsets, durations, bands_hz, weighting.decode(), tenths)


@lru_cache(maxsize=256)
def _mask(bands_hz: Bands) -> int:
    return sum(1 << band_number(band) for band in bands_hz)


@lru_cache(maxsize=256)
def _bands(mask: int) -> Bands:
    return tuple(band for number, band in enumerate(NOMINAL_HZ) if mask >> number & 1)
