"""The binary form of a batch, which docs/api.md describes. It needs only NumPy, so that a sensor can write it."""

import struct

from ml.acoustics.bands import band_number
from ml.acoustics.frames import US, WIDTHS, Frames

BINARY_TYPE = "application/vnd.tierce.frames"
MAGIC, MAGIC_WITH_WIDTH = b"TRC1", b"TRC2"  # the second has the index of a width after its header
# Magic, start in microseconds since 1970, period in seconds, frames, weighting, bands.
HEADER = struct.Struct("<4sqdIcB")


def write_binary(frames: Frames) -> bytes:
    """A batch of frames that follow each other at one period."""
    magic, width = (MAGIC, []) if frames.width == WIDTHS[0] else (MAGIC_WITH_WIDTH, [WIDTHS.index(frames.width)])
    timing = int(frames.start_us[0]), frames.duration_us[0] / US, len(frames)
    header = HEADER.pack(magic, *timing, frames.weighting.encode(), len(frames.bands_hz))
    return header + bytes([*width, *map(band_number, frames.bands_hz)]) + frames.tenths.astype("<i2").tobytes()
