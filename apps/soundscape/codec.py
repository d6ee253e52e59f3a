"""The stored forms of seconds and tallies. A change to either layout needs a new version and a migration."""

import struct
from collections.abc import Iterable

import numpy as np
import zstandard

from ml.indicators.seconds import SECOND
from ml.indicators.tally import Tally

VERSION = b"\x01"
_PEAKS = struct.Struct("<idid")
_TALLY_BYTES = Tally().vector.nbytes


def pack_seconds(seconds: np.ndarray) -> bytes:
    """Byte by byte across the records, since like bytes compress together."""
    return VERSION + zstandard.compress(seconds.view(np.uint8).reshape(len(seconds), -1).T.tobytes(), 1)


def unpack_seconds(blobs: Iterable[bytes | memoryview]) -> np.ndarray:
    planes = [np.frombuffer(_open(blob), np.uint8).reshape(SECOND.itemsize, -1) for blob in blobs]
    return np.hstack(planes).T.copy().view(SECOND)[:, 0] if planes else np.zeros(0, SECOND)


def pack_tally(tally: Tally) -> bytes:
    peaks, models = _PEAKS.pack(*tally.loudest_frame, *tally.loudest_second), np.array(sorted(tally.models), "<u4")
    return VERSION + zstandard.compress(tally.vector.tobytes() + peaks + models.tobytes(), 1)


def unpack_tally(blob: bytes | memoryview) -> Tally:
    body = _open(blob)
    peaks = _PEAKS.unpack_from(body, _TALLY_BYTES)
    models = np.frombuffer(body, "<u4", offset=_TALLY_BYTES + _PEAKS.size)
    return Tally(np.frombuffer(body, "<f8", _TALLY_BYTES // 8), peaks[:2], peaks[2:], frozenset(models.tolist()))


def _open(blob: bytes | memoryview) -> bytes:
    if bytes(blob[:1]) != VERSION:
        raise ValueError("This summary has a version that is unknown to this release.")
    return zstandard.decompress(blob[1:])
