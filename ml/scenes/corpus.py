"""Single sounds as band energies: the material of simulated scenes."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile
from tqdm import tqdm

from ml.acoustics.bands import A_GAINS, FRAME_FREEDOM, HALF_BAND, OCTAVES, STANDARD_HZ, to_energy
from ml.acoustics.spectra import band_energies
from ml.errors import InputError
from ml.scenes.manifest import MIXED_CLASS, Entry, read_manifest

# Each clip is also played slower and faster, which moves its pitch by parts of a band.
SPEEDS = (1.0, 0.84, 0.92, 1.08, 1.2)
# These sound in bursts, so the steady part of their recordings is somebody else's noise.
INTERMITTENT = ("voices", "birds", "dog")


@dataclass
class Clip:
    entry: Entry
    energies: list[np.ndarray]  # per speed, (frames, 29); the sounding frames have an A-weighted mean of 1
    rest: np.ndarray  # (frames, 29), at the first speed: what the recording holds besides its source
    floor: np.ndarray  # (29,), the recording's steady noise
    audio: Callable[[], tuple[np.ndarray, int]] = field(repr=False)

    @classmethod
    def prepare(cls, entry: Entry, raw: list[np.ndarray], audio: Callable[[], tuple[np.ndarray, int]]) -> "Clip":
        raw = [_extend_bandwidth(energy, entry.bandwidth_hz) for energy in raw]
        floor = np.quantile(raw[0], 0.25, axis=0).astype(np.float32)
        isolated = [_isolate(energy, entry) for energy in raw]
        rest = np.maximum(raw[0] - isolated[0], 0) / _sounding_level(isolated[0])
        energies = [(energy / _sounding_level(energy)).astype(np.float32) for energy in isolated]
        return cls(entry, energies, rest.astype(np.float32), floor, audio)

    @property
    def duration_s(self) -> float:
        return len(self.energies[0]) / 8


class Corpus:
    def __init__(self, clips: Iterable[Clip]) -> None:
        self.clips = {clip.entry.path: clip for clip in clips}
        self._pools: dict[tuple[str, str | None], tuple[list[Clip], np.ndarray]] = {}

    def where(self, keep: Callable[[Entry], bool]) -> "Corpus":
        return Corpus(clip for clip in self.clips.values() if keep(clip.entry))

    def draw(self, rng: np.random.Generator, source: str, kind: str | None = None) -> Clip | None:
        """A random clip of a source, or None. Large subclasses and groups are drawn less than their size."""
        if (source, kind) not in self._pools:
            pool = [
                clip
                for clip in self.clips.values()
                if clip.entry.source == source and clip.entry.label != MIXED_CLASS and kind in (None, clip.entry.kind)
            ]
            groups = Counter(clip.entry.group for clip in pool)
            subclasses = Counter(clip.entry.subclass for clip in pool)
            weights = [
                min(clip.duration_s, 20) ** 0.5 / (groups[clip.entry.group] * subclasses[clip.entry.subclass]) ** 0.35
                for clip in pool
            ]
            # Gulls are scarce in corpora, common by the sea, and easily taken for children.
            gulls = [5 if "gull" in clip.entry.subclass else 1 for clip in pool]
            self._pools[source, kind] = pool, np.cumsum(np.multiply(weights, gulls))
        pool, cumulated = self._pools[source, kind]
        return pool[cumulated.searchsorted(rng.random() * cumulated[-1])] if pool else None


def analyse_speeds(audio: np.ndarray, rate_hz: int, speeds: Iterable[float] = SPEEDS) -> list[np.ndarray]:
    audio = np.pad(audio, (0, max(0, rate_hz // 2 - len(audio))))
    # Reading the samples at another rate changes pitch and tempo together. The rounding keeps the FFT quick.
    return [band_energies(audio, round(rate_hz * speed / 320) * 320) for speed in speeds]


def read_audio(path: Path) -> tuple[np.ndarray, int]:
    try:
        audio, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} cannot be read as audio: {error.error_string}") from None
    return audio.mean(axis=1), rate_hz


def load_corpus(folder: Path, cache: Path) -> Corpus:
    """The sounds that `folder/manifest.csv` lists. Their band energies are kept in `cache`."""
    cache.mkdir(parents=True, exist_ok=True)

    def load(entry: Entry) -> Clip:
        path = folder / entry.path
        cached = cache / f"{hashlib.sha256(path.read_bytes() + repr(SPEEDS).encode()).hexdigest()}.npz"
        if not cached.exists():
            audio, rate_hz = read_audio(path)
            with cached.with_suffix(f".{id(entry)}").open("wb") as file:
                np.savez(file, *analyse_speeds(audio, rate_hz))
            Path(file.name).replace(cached)
        with np.load(cached) as stored:
            return Clip.prepare(entry, list(stored.values()), lambda: read_audio(path))

    entries = read_manifest(folder)
    with ThreadPoolExecutor(2) as pool:
        return Corpus(tqdm(pool.map(load, entries), "Reading sounds", len(entries), unit="clip", disable=None))


def _extend_bandwidth(energy: np.ndarray, bandwidth_hz: float) -> np.ndarray:
    """Continue the spectrum past the recording's limit, which would otherwise give its class away."""
    last = max(int(np.searchsorted(np.array(STANDARD_HZ) * HALF_BAND, bandwidth_hz)) - 1, 2)
    mean = energy.mean(axis=0) + 1e-20
    ratio = np.clip(np.sqrt(mean[last] / mean[last - 2]), 0.25, 0.7)
    energy = energy.copy()
    energy[:, last + 1 :] = energy[:, last, None] * ratio ** np.arange(1, len(STANDARD_HZ) - last)
    return energy


def _isolate(energy: np.ndarray, entry: Entry) -> np.ndarray:
    """Remove what is not the named source, or the emergence rule would label a clip's rumble as birds."""
    if entry.source not in INTERMITTENT:
        return energy
    if entry.source == "birds" or entry.kind == "event":
        floor = np.quantile(energy, 0.15, axis=0)
        energy = np.maximum(energy - floor * (1.3 + 4 / np.sqrt(FRAME_FREEDOM)), 0) + energy * 1e-4
    if entry.source == "birds":
        loudest = OCTAVES[np.argmax(energy.mean(axis=0) * A_GAINS * (OCTAVES > -1.5))]
        lowest = max(loudest - 1.7, -1.7)
    else:
        lowest = -3.2
    return energy * to_energy(-30 * np.maximum(lowest - OCTAVES, 0))


def _sounding_level(energy: np.ndarray) -> float:
    weighted = energy @ A_GAINS
    return max(float(weighted[weighted >= weighted.max() / 100].mean()), 1e-30)
