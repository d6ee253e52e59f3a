"""The mean spectrum of any period. Rollups hold its sums, and its edges come from the frames."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from apps.ingest.reading import Span, measured_frames
from apps.sensors.models import Site
from apps.soundscape import codec, history, stored
from apps.soundscape.stored import Period
from ml.acoustics.bands import band_number, to_db
from ml.acoustics.frames import MISSING, US, WIDTHS
from ml.acoustics.grid import cut
from ml.indicators.clock import When
from ml.indicators.tally import adding

BATCH_S = 21_600  # of frames in memory at once


def mean_spectra(site: Site, periods: Sequence[Period], when: When = When()) -> np.ndarray:
    """(periods, 47): unweighted dB by `NOMINAL_HZ`, NaN for none. It has the limits of `history.columns`."""
    return spectra_and_widths(periods, when)[0]


def spectra_and_widths(periods: Sequence[Period], when: When = When()) -> tuple[np.ndarray, list[str]]:
    """Thirds and octaves do not add up, so a period that has both gives those that cover more of it."""
    totals = np.zeros((len(periods), np.prod(codec.SPECTRUM)))
    with history.snapshot():
        for plan in history.plans(periods, when):
            blobs, owners, _ = plan.read_rollups(["sums", "spectrum"])
            parts, owners = np.vstack([counted(*blobs), from_frames(plan.edges)]), np.append(owners, plan.edge_owners)
            totals += adding(np.arange(len(parts)), owners, (len(periods), len(parts))) @ parts
    sums = totals.reshape(-1, *codec.SPECTRUM)
    widths = sums[:, :, 1].max(axis=2).argmax(axis=1)
    energy, seconds = sums[np.arange(len(sums)), widths].transpose(1, 0, 2)
    return to_db(energy / np.where(seconds > 0, seconds, np.nan)), [WIDTHS[width] for width in widths]


def counted(sums: Sequence[codec.Blob], spectra: Sequence[codec.Blob]) -> np.ndarray:
    """A quarter whose frames were thinned away keeps its spectrum while it is excluded, for when that is lifted."""
    return codec.unpack_spectra(spectra) * codec.unpack_tallies(sums).sums["covered_s"].any(axis=1, keepdims=True)


def from_frames(periods: Sequence[Period]) -> np.ndarray:
    """(periods, the values of `codec.SPECTRUM`), without what is excluded. No period is longer than `BATCH_S`."""
    sums = np.zeros((len(periods), *codec.SPECTRUM))
    excluded = stored.exclusions({period[0] for period in periods}) if periods else []
    for batch in _batches(periods):
        spans = [(periods[own[0]][0], periods[own[0]][1], max(periods[row][2] for row in own)) for own in batch]
        found = measured_frames([Span.of_seconds(*span) for span in spans])
        for rows, (key, start_s, end_s), runs in zip(batch, spans, found, strict=True):
            counts = np.ones(end_s - start_s)
            for first, last in (exclusion[1:] for exclusion in excluded if exclusion[0] == key):
                counts[max(first - start_s, 0) : max(last - start_s, 0)] = 0
            bounds = np.array([periods[row][1:] for row in rows]) - start_s
            for run in (run for run in runs if run.width != "broadband"):
                frame, cell, weight_us, _ = cut(run, start_s * US, len(counts), US)
                adder = sparse.csr_array((weight_us / US * counts[cell], (cell, frame)), (len(counts), len(run)))
                by_second = np.stack([adder @ run.energy() * run.gains("Z"), adder @ (run.tenths != MISSING)], axis=1)
                bands = [band_number(band) for band in run.bands_hz]
                for row, (first, last) in zip(rows, bounds, strict=True):
                    sums[row, WIDTHS.index(run.width)][:, bands] += by_second[first:last].sum(axis=0)
    return sums.reshape(len(periods), np.prod(codec.SPECTRUM))


def _batches(periods: Sequence[Period]) -> list[list[list[int]]]:
    """The periods' indices, in batches of groups whose frames are read as one."""
    batches: list[list[list[int]]] = []
    length_s, last = BATCH_S, (-1, 0, 0)
    for row in sorted(range(len(periods)), key=periods.__getitem__):
        key, start_s, end_s = periods[row]
        if length_s >= BATCH_S:
            batches.append([])
            length_s = 0
        if not batches[-1] or key != last[0] or start_s > last[2]:
            batches[-1].append([])
        batches[-1][-1].append(row)
        length_s, last = length_s + end_s - start_s, periods[row]
    return batches
