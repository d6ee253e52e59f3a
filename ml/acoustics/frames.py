"""The one type that every transport and file reader yields."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from ml.acoustics.bands import Bands, a_weights_db, band_number, c_weights_db, nominal_bands, to_energy
from ml.errors import InputError
from ml.errors import gettext_noop as _

US = 1_000_000  # microseconds in a second
MIN_DB, MAX_DB = -60, 160
MIN_PERIOD_S, MAX_PERIOD_S = 0.001, 86_400
WIDTHS = ("third", "octave", "broadband")
MISSING = -32768  # in `tenths`, a band with no value

# The energy of every int16, read as tenths of a dB. A negative index counts from the end.
_ENERGIES = to_energy(np.arange(2**16).astype(np.int16).clip(-3000, 3000) / 10).astype(np.float32)
_ENERGIES[MISSING] = 0


@dataclass(frozen=True)
class Frames:
    """A run of frames that share their bands and weighting, in order of their start."""

    start_us: np.ndarray  # (frames,) int64, since 1970 in UTC
    duration_us: np.ndarray  # (frames,) int64
    bands_hz: Bands  # nominal, ascending
    weighting: str  # of the bands: A or Z
    tenths: np.ndarray  # (frames, bands) int16, in tenths of a dB
    width: str = "third"  # one of WIDTHS. Broadband frames are A-weighted, and have one column, named 1000

    @classmethod
    def of(
        cls,
        start_us: ArrayLike,
        duration_us: ArrayLike,
        bands_hz: Iterable[float],
        weighting: str,
        levels_db: np.ndarray,
        width: str = "third",
    ) -> "Frames":
        """Check and round frames. NaN is a band with no value; one `start_us` means that they follow each other."""
        bands = nominal_bands(bands_hz)
        if weighting not in ("A", "Z"):
            raise InputError("The weighting must be A or Z.")
        _check_width(width, bands, weighting)
        if levels_db.shape[1] != len(bands):
            raise InputError(f"Each frame has {levels_db.shape[1]} levels, but there are {len(bands)} bands.")
        absurd = (levels_db < MIN_DB) | (levels_db > MAX_DB)
        if absurd.any():
            frame, band = np.argwhere(absurd)[0]
            raise InputError(
                f"Frame {frame} has {levels_db[frame, band]:g} dB at {bands[band]:g} Hz; "
                f"levels from {MIN_DB} to {MAX_DB} dB are valid."
            )
        tenths = np.fmax(np.rint(levels_db * 10), MISSING).astype(np.int16)
        if list(bands) != sorted(bands):
            tenths = tenths[:, np.argsort(bands)]
        durations = np.broadcast_to(np.asarray(duration_us, np.int64), len(tenths))
        starts = np.asarray(start_us, np.int64)
        if starts.ndim == 0:
            starts = starts + np.cumsum(durations) - durations
        return cls(starts, durations, tuple(sorted(bands)), weighting, tenths, width)

    def __len__(self) -> int:
        return len(self.start_us)

    def __getitem__(self, index: slice | np.ndarray) -> "Frames":
        return Frames(
            self.start_us[index], self.duration_us[index], self.bands_hz, self.weighting, self.tenths[index], self.width
        )

    @property
    def end_us(self) -> np.ndarray:
        return self.start_us + self.duration_us

    @property
    def span_us(self) -> tuple[int, int]:
        return int(self.start_us[0]), int(self.end_us.max())

    @property
    def levels_db(self) -> np.ndarray:
        return np.where(self.tenths == MISSING, np.nan, self.tenths / 10)

    def energy(self) -> np.ndarray:
        """(frames, bands), as sent. A band with no value has none."""
        return _ENERGIES.take(self.tenths.view(np.uint16))

    def gains(self, weighting: str) -> np.ndarray:
        """(bands,): what turns `energy()` into that weighting."""
        return _gains(self.bands_hz, self.weighting, weighting)

    def between(self, start_us: int, end_us: int) -> "Frames":
        """The frames that touch this span."""
        first, last = self.start_us.searchsorted((start_us - MAX_PERIOD_S * US, end_us))
        near = self[first:last]
        touching = near.end_us > start_us
        return near if touching.all() else near[touching]

    def measured(self) -> "Frames":
        """Without a meter's placeholders: a whole row of 0 in three or more bands, or a column in eight frames."""
        empty = (self.tenths == MISSING) | (self.tenths == 0 if len(self.bands_hz) > 2 else False)
        if not empty.any():
            return self
        unmeasured = empty.all(axis=0) & (len(self) >= 8)
        return replace(self, tenths=np.where(unmeasured, np.int16(MISSING), self.tenths))[~empty.all(axis=1)]

    def delayed(self, delay_us: int) -> "Frames":
        return replace(self, start_us=self.start_us + delay_us)

    def amplified(self, gain_db: np.ndarray) -> "Frames":
        """With each frame's gain added to its levels."""
        gains = np.rint(gain_db * 10).astype(np.int16)[:, None]
        return replace(self, tenths=np.where(self.tenths == MISSING, self.tenths, self.tenths + gains))


@lru_cache(maxsize=1024)
def _gains(bands_hz: Bands, have: str, want: str) -> np.ndarray:
    weights_db = {"A": a_weights_db(bands_hz), "C": c_weights_db(bands_hz), "Z": np.zeros(len(bands_hz))}
    gains = to_energy(weights_db[want] - weights_db[have]).astype(np.float32)
    gains.flags.writeable = False
    return gains


def _check_width(width: str, bands_hz: Bands, weighting: str) -> None:
    if width not in WIDTHS:
        raise InputError(f"The width of the bands must be one of {', '.join(WIDTHS)}.")
    if width == "broadband" and (bands_hz, weighting) != ((1000,), "A"):
        raise InputError("Broadband frames are A-weighted, and have one column, named 1000.")
    if width == "octave" and (odd := [band for band in bands_hz if band_number(band) % 3]):
        raise InputError(f"{odd[0]:g} Hz is not the centre of an octave band.")


def period_us(period_s: float) -> int:
    if not MIN_PERIOD_S <= period_s <= MAX_PERIOD_S:
        raise InputError(
            _("A frame period of %(period)s s is not from %(least)s to %(most)s s."),
            period=f"{period_s:g}",
            least=MIN_PERIOD_S,
            most=MAX_PERIOD_S,
        )
    return round(period_s * US)


def join(runs: Iterable[Frames]) -> list[Frames]:
    """The same frames in as few runs as their bands and weightings allow."""

    def layout(run: Frames) -> tuple[Bands, str, str]:
        return run.bands_hz, run.weighting, run.width

    joined = []
    for (bands_hz, weighting, width), alike in groupby(sorted(filter(len, runs), key=layout), layout):
        starts, durations, tenths = zip(*((run.start_us, run.duration_us, run.tenths) for run in alike), strict=True)
        run = Frames(
            np.concatenate(starts), np.concatenate(durations), bands_hz, weighting, np.concatenate(tenths), width
        )
        in_order = (run.start_us[1:] >= run.start_us[:-1]).all()
        joined.append(run if in_order else run[run.start_us.argsort(kind="stable")])
    return joined
