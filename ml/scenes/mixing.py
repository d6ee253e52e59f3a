"""A scenario as band energies in 125 ms frames, one stem for each source."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter

from ml.acoustics.bands import A_GAINS, FRAME_FREEDOM, OCTAVES, STANDARD_HZ, to_energy
from ml.errors import InputError
from ml.scenes.corpus import INTERMITTENT, Clip, Corpus
from ml.scenes.scenario import Scenario, Sound
from ml.sources import STEMS

BANDS = len(STANDARD_HZ)
AIR_DB_PER_M = (0.004 * (np.array(STANDARD_HZ) / 1000) ** 1.55).astype(np.float32)
TAIL_FRAMES = 12
_SPREAD = np.sqrt(np.log1p(1 / FRAME_FREEDOM))


def flicker(rng: np.random.Generator, frames: int, amount: np.ndarray | float = 1) -> np.ndarray:
    """(frames, 29), of mean 1: how the energy of steady noise varies from frame to frame."""
    if np.isscalar(amount) and amount == 1:
        # A cubed normal is close to a gamma variable (Wilson and Hilferty), and quicker to draw.
        ninth = 1 / (9 * FRAME_FREEDOM)
        root = 1 - ninth + np.sqrt(ninth) * rng.standard_normal((frames, BANDS), dtype=np.float32)
        return np.maximum(root * root * root, 1e-3)
    spread = _SPREAD * amount
    return np.exp(spread * rng.standard_normal((frames, BANDS), dtype=np.float32) - spread**2 / 2)


def wander(rng: np.random.Generator, length: int, step: float) -> np.ndarray:
    """(length,): a smooth random curve of about unit size that turns every `step` points."""
    knots = rng.standard_normal(int(length / step) + 3)
    return np.interp(np.arange(length) / step + rng.random(), np.arange(len(knots)), knots).astype(np.float32)


def tracks(scenario: Scenario, corpus: Corpus) -> Iterator[tuple[str, int, np.ndarray, tuple[Sound, Clip] | None]]:
    """Each part of a scene: its source, first frame, (frames, 29) energies, and its sound if it has a clip."""
    rng = np.random.default_rng(scenario.seed)
    frames = scenario.duration_s * 8
    yield "other", 0, _floor(rng, corpus, frames) * np.float32(to_energy(scenario.floor_db)), None
    if scenario.microphone_wind_db is not None:
        yield "wind", 0, _microphone_wind(rng, frames) * np.float32(to_energy(scenario.microphone_wind_db)), None
    for sound in scenario.sounds:
        clip = corpus.clips.get(sound.clip) if sound.clip else corpus.draw(rng, sound.source)
        if clip is None:
            raise InputError(f"The corpus has no {sound.clip or sound.source}.")
        yield sound.source, round(sound.onset_s * 8), _propagate(rng, sound, clip, scenario), (sound, clip)
        if sound.distance_m == 0 and sound.speed == 0:  # as it was recorded, with its own background
            yield (
                "other",
                round(sound.onset_s * 8),
                clip.rest[positions(sound, len(clip.rest))] * np.float32(to_energy(sound.level_db)),
                None,
            )


def mix_stems(scenario: Scenario, corpus: Corpus) -> np.ndarray:
    """(stems, frames, 29), in the order of `STEMS`."""
    frames = scenario.duration_s * 8
    stems = np.zeros((len(STEMS), frames, BANDS), np.float32)
    for source, first, energy, _ in tracks(scenario, corpus):
        start, end = max(first, 0), min(first + len(energy), frames)
        if start < end:
            stems[STEMS.index(source), start:end] += energy[start - first : end - first]
    return stems


def add_stems(stems: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(frames, 29). Waveforms interfere, so their sum varies more than the sum of their energies."""
    total = stems.sum(axis=0)
    crossed = 1 - np.square(stems / total).sum(axis=0)
    return total * flicker(rng, len(total), np.sqrt(np.maximum(crossed, 0)))


def _propagate(rng: np.random.Generator, sound: Sound, clip: Clip, scenario: Scenario) -> np.ndarray:
    recorded = clip.energies[sound.speed % len(clip.energies)]
    frames = max(round(sound.duration_s * 8), 1)
    colour = to_energy(sound.tilt_db * OCTAVES - AIR_DB_PER_M * sound.distance_m + 1.5 * wander(rng, BANDS, 3))
    if sound.source != "birds":  # near the ground, which takes out some low bands, and behind things
        dip_db = rng.uniform(0, 10) * np.exp(-((OCTAVES - rng.uniform(-2.5, -0.5)) ** 2) / 0.8)
        shadow_db = rng.uniform(0, 5) * np.maximum(OCTAVES + 0.5, 0)
        colour *= to_energy(-(dip_db + shadow_db) * sound.distance_m / (sound.distance_m + 40))
    if sound.source in ("traffic", "rail"):  # most were recorded by telephones, which drop the engine's rumble
        colour *= to_energy(rng.uniform(0, 6) * np.maximum(-2 - OCTAVES, 0))
    if sound.passing_s:
        energy = _pass_by(rng, recorded, frames, sound.passing_s)
    else:
        energy = _repeat(rng, recorded, frames, sound)
    # Scale on the clip's mean spectrum, so that the level stays what the scenario says after colouring.
    spectrum = recorded.mean(axis=0) * A_GAINS
    energy *= (colour * to_energy(sound.level_db) * spectrum.sum() / max(spectrum @ colour, 1e-30)).astype(np.float32)
    if sound.passing_s:
        return energy
    energy = np.concatenate([energy, np.zeros((TAIL_FRAMES, BANDS), np.float32)])
    kept = np.float32(10 ** (-0.75 / max(scenario.reverberation_s, 0.05)))  # 60 dB in the reverberation time
    tail = lfilter(np.array([1 - kept]), np.array([1, -kept], np.float32), energy, axis=0)
    wet = np.float32(sound.distance_m / (sound.distance_m + 25))
    return (1 - wet) * energy + wet * tail * flicker(rng, len(energy), 0.8)


def positions(sound: Sound, recorded: int) -> np.ndarray:
    """For each frame of a sound, which of its clip's `recorded` frames plays."""
    position = np.arange(max(round(sound.duration_s * 8), 1)) + int(sound.offset * recorded)
    if sound.source in INTERMITTENT:
        return position % recorded
    # A steady sound goes back and forth, which leaves no step at the seam.
    position %= 2 * recorded
    return np.minimum(position, 2 * recorded - 1 - position)


def _repeat(rng: np.random.Generator, recorded: np.ndarray, frames: int, sound: Sound) -> np.ndarray:
    energy = recorded[positions(sound, len(recorded))]
    if sound.source not in INTERMITTENT and frames > 24 and sound.distance_m > 3:
        edge = np.minimum(np.arange(frames), np.arange(frames)[::-1]) / rng.uniform(1, 16)
        energy *= to_energy(-25 * np.maximum(1 - edge, 0) ** 2).astype(np.float32)[:, None]
    return energy


def _pass_by(rng: np.random.Generator, recorded: np.ndarray, frames: int, passing_s: float) -> np.ndarray:
    """A clip's changing spectrum, drawn out over the approach and retreat of a moving source."""
    blurred = lfilter([0.4], [1, -0.6], recorded, axis=0).astype(np.float32) + recorded.mean(axis=0) * 0.1
    shapes = blurred / (blurred @ A_GAINS + 1e-20)[:, None]
    away = (np.arange(frames, dtype=np.float32) - frames / 2) / np.float32(8 * passing_s)
    position = (np.arctan(away) / np.pi + 0.5) * (len(shapes) - 1)
    below, part = position.astype(int), (position % 1)[:, None]
    energy = shapes[below] * (1 - part) + shapes[np.minimum(below + 1, len(shapes) - 1)] * part
    spread = 1 + away**2
    # Buildings hide a vehicle as it leaves, and its high frequencies first.
    hidden_db = np.log10(spread)[:, None] * (rng.uniform(0, 5) + rng.uniform(0, 2) * np.maximum(OCTAVES, 0))
    gain = to_energy(wander(rng, frames, 7)[:, None] * 0.8 - hidden_db) * (np.cos(np.pi * away / 16) / spread)[:, None]
    return energy * np.maximum(gain, 0) * flicker(rng, frames)


def _floor(rng: np.random.Generator, corpus: Corpus, frames: int) -> np.ndarray:
    """What a place sounds like when nothing happens: the pauses of a field recording, or an invented spectrum."""
    slope_db = rng.uniform(-0.3, 4.5) * -OCTAVES - max(rng.uniform(-1, 5), 0) * np.maximum(
        OCTAVES - rng.uniform(-1, 1.5), 0
    )
    shape = _unit(to_energy(slope_db + 2.5 * wander(rng, BANDS, 5) + wander(rng, BANDS, 1)))
    clip = corpus.draw(rng, "birds" if rng.random() < 0.4 else "other")
    if clip and rng.random() < 0.5:
        # Recordists often cut the low frequencies, which no street lacks.
        shape = _unit(shape * rng.uniform(0.1, 1) + _unit(clip.floor * to_energy(rng.uniform(0, 3) * -OCTAVES)))
    if rng.random() < 0.55 and (vehicle := corpus.draw(rng, "traffic")):
        # The far hum of a whole town has the spectrum of traffic, but listeners do not name it so.
        colour_db = rng.uniform(0, 2) * -OCTAVES + rng.uniform(0, 5) * np.maximum(-2 - OCTAVES, 0)
        hum = vehicle.energies[0].mean(axis=0) * to_energy(colour_db - AIR_DB_PER_M * rng.uniform(30, 400))
        shape = _unit(shape * rng.uniform(0.05, 0.8) + _unit(hum))
    drift_db = (
        rng.uniform(0, 1.6) * wander(rng, frames, rng.uniform(8, 60))[:, None] * (1 + 0.5 * wander(rng, BANDS, 8))
    )
    energy = shape * to_energy(drift_db).astype(np.float32) * flicker(rng, frames)
    for band in rng.integers(3, 22, rng.poisson(0.7)):  # fans and transformers
        energy[:, band] += shape[band] * to_energy(
            rng.uniform(-3, 10) + rng.uniform(0, 2) * wander(rng, frames, rng.uniform(4, 40))
        )
    return energy


def _unit(spectrum: np.ndarray) -> np.ndarray:
    return (spectrum / max(spectrum @ A_GAINS, 1e-30)).astype(np.float32)


def _microphone_wind(rng: np.random.Generator, frames: int) -> np.ndarray:
    """Turbulence on the microphone: a rumble whose gusts reach higher as they grow. Unweighted mean of 1."""
    gust = wander(rng, frames, rng.uniform(6, 30)) + rng.uniform(0.2, 0.7) * wander(rng, frames, rng.uniform(1, 4))
    gust = gust[:, None] * rng.uniform(0.3, 1.6)
    above = np.maximum(OCTAVES - rng.uniform(-6, -3.5) - 0.35 * gust, 0)
    energy = to_energy(6 * gust - rng.uniform(6, 13) * above) * flicker(rng, frames)
    if rng.random() < 0.15:  # it howls in the mast
        pitch = rng.uniform(-2.5, 0.5) + 0.3 * wander(rng, frames, rng.uniform(20, 100))[:, None]
        howl_db = np.maximum(
            -rng.uniform(10, 30) * np.abs(OCTAVES - pitch), rng.uniform(-40, -15) - 4 * (OCTAVES - pitch)
        )
        energy += to_energy(howl_db + rng.uniform(-25, 10) + 2 * gust + 4 * wander(rng, BANDS, 2)) * flicker(
            rng, frames
        )
    return (energy / energy.sum(axis=1).mean()).astype(np.float32)
