"""The stored forms of seconds, tallies and spectra. A change to a layout needs a new version and a migration."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np
import zstandard
from scipy import sparse

from ml.acoustics.bands import NOMINAL_HZ
from ml.indicators.seconds import SECOND
from ml.indicators.tally import BINS, WIDTH, Tallies

Blob = bytes | memoryview
VERSION = b"\x02"
SPECTRUM = (2, 2, len(NOMINAL_HZ))  # thirds and octaves; unweighted energy times seconds, and seconds; bands
_SUMS = np.dtype([("version", "S1"), ("vector", "<f8", WIDTH), ("peaks", "<i8", 2)])
_BIN = np.dtype([("step", "<u2"), ("seconds", "<f4")])  # from the last bin that holds anything


def pack_seconds(minutes: Iterable[np.ndarray]) -> list[bytes]:
    """Byte by byte across the records, since like bytes compress together."""
    return _close(seconds.view(np.uint8).reshape(len(seconds), -1).T.tobytes() for seconds in minutes)


def unpack_seconds(blobs: Iterable[Blob]) -> np.ndarray:
    return unpack_minutes(blobs)[0]


def unpack_minutes(blobs: Iterable[Blob]) -> tuple[np.ndarray, list[int]]:
    """All their seconds, and how many each has."""
    planes = [np.frombuffer(body, np.uint8).reshape(SECOND.itemsize, -1).T for body in _open(blobs)]
    counts = list(map(len, planes))
    records = np.empty((sum(counts), SECOND.itemsize), np.uint8)
    if planes:
        np.concatenate(planes, out=records)
    return records.view(SECOND)[:, 0], counts


def pack_tallies(tallies: Tallies) -> list[tuple[bytes, ...]]:
    """The fields of `Tallied`, for each row."""
    sums = np.zeros(len(tallies), _SUMS)
    sums["version"], sums["vector"], sums["peaks"] = VERSION, tallies.vectors, tallies.peaks
    histograms = tallies.histograms.sorted_indices()
    half = 2 * np.arange(len(tallies)).repeat(np.diff(histograms.indptr)) + (histograms.indices >= BINS)
    firsts, bins = np.flatnonzero(np.diff(half, prepend=-1)), np.zeros(histograms.nnz, _BIN)
    bins["step"], bins["seconds"] = np.diff(histograms.indices, prepend=0), histograms.data
    bins["step"][firsts] = histograms.indices[firsts]
    bounds = half.searchsorted(np.arange(2 * len(tallies) + 1)).tolist()
    halves = _close(bins[first:end].tobytes() for first, end in pairwise(bounds))
    versions = [np.array(sorted(models), "<u4").tobytes() for models in tallies.models]
    return list(zip(map(np.void.tobytes, sums), versions, halves[::2], halves[1::2], strict=True))


def unpack_tallies(sums: Sequence[Blob], versions: Sequence[Blob] = (), *histograms: Sequence[Blob]) -> Tallies:
    """From the first fields of `Tallied`. They lack what the others hold: from `sums` alone, models and percentiles."""
    records = np.frombuffer(b"".join(sums), _SUMS)
    if (records["version"] != VERSION).any():
        raise ValueError("This summary has a version that is unknown to this release.")
    matrix = sparse.csr_array((len(sums), 2 * BINS))
    if bodies := _open(chain.from_iterable(zip(*histograms, strict=True))):
        bins, counts = np.frombuffer(b"".join(bodies), _BIN), np.array(list(map(len, bodies))) // _BIN.itemsize
        bounds, reached = np.append(0, counts.cumsum()).astype(np.int32), np.zeros(len(bins) + 1, np.int32)
        np.cumsum(bins["step"], out=reached[1:], dtype=np.int32)
        indices = reached[1:] - reached[bounds[:-1]].repeat(counts)
        rows = bounds[:: len(histograms)].copy()
        matrix = sparse.csr_array((bins["seconds"].astype(float), indices, rows), matrix.shape)
    models = [_models(bytes(blob)) for blob in versions] or [frozenset()] * len(sums)
    return Tallies(records["vector"].copy(), records["peaks"].copy(), matrix, models)


def pack_spectra(spectra: np.ndarray) -> list[bytes]:
    return _close(spectrum.astype("<f4").tobytes() for spectrum in spectra)


def unpack_spectra(blobs: Sequence[Blob]) -> np.ndarray:
    """(blobs, the values of `SPECTRUM`)"""
    return np.frombuffer(b"".join(_open(blobs)), "<f4").reshape(len(blobs), np.prod(SPECTRUM)).astype(float)


@lru_cache(maxsize=256)
def _models(blob: bytes) -> frozenset[int]:
    return frozenset(np.frombuffer(blob, "<u4").tolist())


def _close(bodies: Iterable[bytes]) -> list[bytes]:
    compress = zstandard.ZstdCompressor(1).compress
    return [VERSION + compress(body) for body in bodies]


def _open(blobs: Iterable[Blob]) -> list[bytes]:
    decompress, bodies = zstandard.ZstdDecompressor().decompress, []
    for blob in blobs:
        if bytes(blob[:1]) != VERSION:
            raise ValueError("This summary has a version that is unknown to this release.")
        bodies.append(decompress(blob[1:]))
    return bodies
