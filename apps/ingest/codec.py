"""The stored form of a block. docs/storage.md describes it; a change needs a new version."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import zstandard

from apps.ingest import prediction
from ml.acoustics.bands import NOMINAL_HZ, Bands, band_number
from ml.acoustics.frames import MISSING, WIDTHS, Frames

VERSION = 2
MAX_FRAMES = 2400
DIFFERENCED, PREDICTED = range(2)
_HEADER_1, _HEADER = struct.Struct("<BcQHQ"), struct.Struct("<BcQHQBBH")
HEADER_BYTES = _HEADER.size
_ESCAPE = 255  # in place of a residual that needs more than a byte
_MAX_BODY_BYTES = MAX_FRAMES * (5 * len(NOMINAL_HZ) + 32) + 1024


class DamagedError(ValueError):
    pass


class Header(NamedTuple):
    version: int
    weighting: bytes
    mask: int  # a bit for each band number
    frames: int
    period_us: int  # 0 if each frame has its own timing
    width: int = 0
    coding: int = DIFFERENCED
    parts: int = 1


class Part(NamedTuple):
    """Frames that were stored together. They share a shift, and a column of placeholders is judged within them."""

    frames: Frames
    shift_us: int = 0


class Contents(NamedTuple):
    """A block's parts, end to end."""

    frames: Frames
    counts: Sequence[int]
    shifts_us: Sequence[int]

    def parts(self) -> list[Part]:
        bounds = pairwise(accumulate(self.counts, initial=0))
        return [Part(self.frames[a:b], shift_us) for (a, b), shift_us in zip(bounds, self.shifts_us, strict=True)]

    def edges(self) -> list[tuple[int, int, int]]:
        """The start, end and shift of each part."""
        firsts = np.cumsum(self.counts) - self.counts
        ends_us = np.maximum.reduceat(self.frames.end_us, firsts)
        return list(zip(self.frames.start_us[firsts].tolist(), ends_us.tolist(), self.shifts_us, strict=True))

    def measured(self) -> list[Frames]:
        """Following each other, and without placeholders."""
        tenths = self.frames.tenths
        if len(self.counts) == 1:
            return [self.frames.measured().delayed(self.shifts_us[0])]
        if tenths.all() and tenths.min() != MISSING:
            return [self.frames.delayed(np.repeat(self.shifts_us, self.counts))]  # type: ignore[arg-type]
        return [frames.measured().delayed(shift_us) for frames, shift_us in self.parts()]


def encode(frames: Frames) -> bytes:
    """Everything but the first frame's start, quickly."""
    return _pack(frames, DIFFERENCED, _differenced(frames.tenths), [])


def seal(parts: Sequence[Part]) -> bytes:
    """Parts of one layout as one block, as small as it can be made. Their shifts are kept relative to the first's."""
    first, runs = parts[0], [part.frames for part in parts]
    starts, durations, tenths = map(
        np.concatenate, zip(*((run.start_us, run.duration_us, run.tenths) for run in runs), strict=True)
    )
    frames = Frames(starts, durations, runs[0].bands_hz, runs[0].weighting, tenths, runs[0].width)
    cuts = [(len(part.frames), part.shift_us - first.shift_us) for part in parts]
    # Prediction loses on a few frames, and on bands that come and go.
    codings = {DIFFERENCED: _differenced(tenths), PREDICTED: _predicted(tenths)}
    return min((_pack(frames, coding, streams, cuts) for coding, streams in codings.items()), key=len)


def read_header(data: bytes | memoryview) -> Header:
    layout = {b"\x01": _HEADER_1, b"\x02": _HEADER}.get(bytes(data[:1]))
    if layout is None or len(data) < layout.size:
        raise DamagedError("Its header is cut short, or of a version that is unknown to this release.")
    return Header(*layout.unpack_from(data))


def frames_sql(data: str) -> str:
    """SQL for `Header.frames`, which does not fail on a damaged block."""
    padded = f"substring({data} FROM 11 FOR 2) || '\\x0000'"
    return f"get_byte({padded}, 0) + 256 * get_byte({padded}, 1)"


def decode(data: bytes | memoryview, start_us: int) -> Frames:
    return unpack(data, start_us, 0).frames


def unpack(data: bytes | memoryview, start_us: int, shift_us: int) -> Contents:
    """`start_us` and `shift_us` are those of the first frame."""
    header = read_header(data)
    try:
        packed = data[(_HEADER_1 if header.version == 1 else _HEADER).size :]
        if not 0 < zstandard.frame_content_size(packed) <= _MAX_BODY_BYTES:
            raise ValueError("its size is not that of a block")
        return _contents(header, _Body(zstandard.decompress(packed)), start_us, shift_us)
    except (ValueError, IndexError, zstandard.ZstdError) as error:
        raise DamagedError(f"It cannot be decoded: {error}.") from None


class _Body:
    def __init__(self, data: bytes) -> None:
        self.data, self.offset = data, 0

    def take(self, dtype: str, count: int) -> np.ndarray:
        values = np.frombuffer(self.data, dtype, count, self.offset)
        self.offset += values.nbytes
        return values


def _pack(frames: Frames, coding: int, streams: list[bytes], cuts: list[tuple[int, int]]) -> bytes:
    period_us, rest = int(frames.duration_us[0]), b""
    gaps_us = frames.start_us[1:] - frames.end_us[:-1]
    if gaps_us.any() or (frames.duration_us != period_us).any():
        period_us, rest = 0, np.concatenate([frames.duration_us, gaps_us]).astype("<i8").tobytes()
    if len(cuts) > 1:
        rest += np.array(cuts, "<i4").T.tobytes()
    layout = frames.weighting.encode(), _mask(frames.bands_hz), len(frames), period_us, WIDTHS.index(frames.width)
    pieces = [_HEADER.pack(VERSION, *layout, coding, max(len(cuts), 1))]
    *firsts, last = streams
    packer = zstandard.ZstdCompressor(level=1, write_checksum=True).compressobj(sum(map(len, streams)) + len(rest))
    for stream in firsts:  # a zstd block ends where each stream does, so that each gets its own code table
        pieces += packer.compress(stream), packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    return b"".join([*pieces, packer.compress(last + rest), packer.flush()])


def _contents(header: Header, body: _Body, start_us: int, shift_us: int) -> Contents:
    bands_hz, count, period_us = _bands(header.mask), header.frames, header.period_us
    if not (count and bands_hz and header.weighting in (b"A", b"Z") and period_us < 2**40):
        raise ValueError("its header is not that of a block")
    tenths = (_undifference, _unpredict)[header.coding](body, len(bands_hz), count)
    if period_us:
        durations, offsets = np.full(count, period_us), np.arange(count) * period_us
    else:
        durations = body.take("<i8", count)
        offsets = np.concatenate([[0], np.cumsum(durations[:-1] + body.take("<i8", count - 1))])
    counts, shifts_us = [count], [shift_us]
    if header.parts > 1:
        counts, shifts_us = (
            body.take("<i4", header.parts).tolist(),
            (body.take("<i4", header.parts) + shift_us).tolist(),
        )
    if body.offset != len(body.data):
        raise ValueError("its header and its body disagree")
    frames = Frames(start_us + offsets, durations, bands_hz, header.weighting.decode(), tenths, WIDTHS[header.width])
    return Contents(frames, counts, shifts_us)


def _differenced(tenths: np.ndarray) -> list[bytes]:
    steps = tenths.copy()
    steps[1:] -= tenths[:-1]  # int16: wraps, and wraps back
    low, high = np.ascontiguousarray(_zigzag(steps), "<i2").view(np.uint8).reshape(*steps.shape, 2).T
    return [low.tobytes(), high.tobytes()]


def _undifference(body: _Body, bands: int, count: int) -> np.ndarray:
    low, high = body.take("u1", 2 * bands * count).reshape(2, bands, count).astype(np.uint16)
    return np.cumsum(_unzigzag(low | high << 8).view(np.int16).T, axis=0, dtype=np.int16)


def _predicted(tenths: np.ndarray) -> list[bytes]:
    weights, residuals = prediction.predict(tenths)
    folded = _zigzag(residuals)
    small = np.minimum(folded, _ESCAPE).astype(np.uint8)
    # Bands whose residuals are about as wide share a code table, since a table costs as much as a few frames.
    classes = np.rint(1.5 * np.log2(small.mean(axis=1) + 1))
    order = classes.argsort(kind="stable")
    streams = np.split(small[order], np.flatnonzero(np.diff(classes[order])) + 1)
    excess = (folded[small == _ESCAPE] - _ESCAPE).astype("<i4").view(np.uint8).reshape(-1, 4).T
    front = weights.T.tobytes() + order.astype(np.uint8).tobytes()
    return [front, *(stream.tobytes() for stream in streams), excess[0].tobytes(), excess[1:].tobytes()]


def _unpredict(body: _Body, bands: int, count: int) -> np.ndarray:
    weights = body.take("i1", bands * (prediction.FURTHER + prediction.BELOW)).reshape(-1, bands).T
    order = body.take("u1", bands)
    folded = body.take("u1", bands * count).reshape(bands, count)[order.argsort()].astype(np.int32)
    escaped = np.flatnonzero(folded == _ESCAPE)
    folded.flat[escaped] += body.take("u1", 4 * len(escaped)).reshape(4, -1).T.copy().view("<i4")[:, 0]
    return prediction.restore(prediction.Predicted(weights, _unzigzag(folded)))


def _zigzag(values: np.ndarray) -> np.ndarray:
    return (values << 1) ^ (values >> 8 * values.itemsize - 1)


def _unzigzag(folded: np.ndarray) -> np.ndarray:
    return (folded >> 1) ^ -(folded & 1)


@lru_cache(maxsize=256)
def _mask(bands_hz: Bands) -> int:
    return sum(1 << band_number(band) for band in bands_hz)


@lru_cache(maxsize=256)
def _bands(mask: int) -> Bands:
    return tuple(band for number, band in enumerate(NOMINAL_HZ) if mask >> number & 1)
