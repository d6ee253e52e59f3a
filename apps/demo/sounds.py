"""The town's frames: scenes from the simulator, over sounds from the synthesizer's source models."""

from dataclasses import replace
from datetime import datetime
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from apps.demo.town import plan
from ml.acoustics.bands import OCTAVES, STANDARD_HZ, to_db, to_energy
from ml.acoustics.frames import US, Frames
from ml.scenes.corpus import Clip, Corpus, analyse_speeds
from ml.scenes.generation import generate
from ml.scenes.manifest import Entry
from ml.scenes.mixing import add_stems, flicker, mix_stems
from ml.scenes.scenario import Sound
from ml.synthesis.carriers import LEAD_S, carrier
from ml.synthesis.carriers.signals import RATE_HZ
from ml.synthesis.shaping import shape

ZONE = ZoneInfo("Europe/Paris")
SCENE_S, FADE_S = 40, 4  # scenes follow each other, and overlap while one fades into the next
# How lively each source is, every three hours from midnight to midnight.
BY_HOUR = {
    "traffic": (0.35, 0.15, 0.7, 1, 0.9, 0.9, 1, 0.7, 0.35),
    "voices": (0.25, 0.03, 0.1, 0.55, 0.85, 0.7, 0.9, 0.7, 0.25),
    "birds": (0.03, 0.1, 1, 0.9, 0.65, 0.6, 0.7, 0.15, 0.03),
}
BY_PLACE = {
    "park": {"voices": 0.45, "birds": 1.6},
    "square": {"voices": 1.6, "birds": 0.5},
    "quiet_street": {"voices": 0.5},
}
# A source's clips: how many, and the range of their spectral peak in octaves from 1 kHz.
CLIPS = {
    "traffic": (10, -0.4, 0.2),
    "voices": (14, -2.2, -1),
    "birds": (16, 1.3, 2.6),
    "siren": (2, -0.2, 0.2),
    "bell": (2, -1, 0),
    "dog": (3, -1, 0),
}
CLIP_S = 6


def frames(sensor: int, start_s: int, end_s: int) -> Frames:
    """The same whenever they are asked for, so a second sending is a true re-send."""
    energy = np.zeros(((end_s - start_s) * 8, len(STANDARD_HZ)), np.float32)
    for number in range(start_s // SCENE_S, (end_s - 1 + FADE_S) // SCENE_S + 1):
        scene, first = _scene(sensor, number), (number * SCENE_S - FADE_S - start_s) * 8
        part = energy[max(first, 0) : first + len(scene)]
        part += scene[max(-first, 0) :][: len(part)]
    return Frames.of(start_s * US, US // 8, STANDARD_HZ, "Z", to_db(energy))


@lru_cache(maxsize=256)
def _scene(sensor: int, number: int) -> np.ndarray:
    spot, rng = plan()[1][sensor], np.random.default_rng([sensor, number])
    now = datetime.fromtimestamp(number * SCENE_S, ZONE)
    lively = {
        source: float(np.interp(now.hour + now.minute / 60, range(0, 25, 3), curve))
        for source, curve in BY_HOUR.items()
    }
    lively["traffic"] *= 0.6 if now.weekday() == 6 else 1
    background_db = spot.level_db + 12 * np.log10(lively["traffic"]) + rng.normal(0, 0.7)
    lively = {source: chance * BY_PLACE.get(spot.ambiance, {}).get(source, 1) for source, chance in lively.items()}
    if "noisy" in spot.ambiance:
        lively = {"traffic": lively["traffic"] * 2, "voices": lively["voices"] * 0.4, "birds": lively["birds"] * 0.3}
    scenario = generate(
        source_corpus(),
        rng,
        SCENE_S + FADE_S,
        spot.ambiance,
        hard=False,
        background_db=background_db,
        liveliness=lively,
    )
    extras = [
        Sound(name, rng.uniform(5, 25), 12, background_db + 12) for name in ("siren", "dog") if rng.random() < 0.01
    ]
    if spot.ambiance == "square" and number * SCENE_S % 3600 == 0 and 8 <= now.hour <= 20:
        extras.append(Sound("bell", FADE_S, now.hour % 12 + 3, 68, distance_m=60))
    energy = add_stems(mix_stems(replace(scenario, sounds=scenario.sounds + extras), source_corpus()), rng)
    edge = np.minimum(np.arange(len(energy)), np.arange(len(energy))[::-1]) + 0.5
    own_noise = to_energy(np.float32(12)) * flicker(rng, len(energy))
    return (energy + own_noise) * np.minimum(edge / (FADE_S * 8), 1, dtype=np.float32)[:, None]


@cache
def source_corpus() -> Corpus:
    rng = np.random.default_rng(0)
    return Corpus(
        _clip(source, n, rng.uniform(low, high), rng)
        for source, (count, low, high) in CLIPS.items()
        for n in range(count)
    )


def _clip(source: str, number: int, peak: float, rng: np.random.Generator) -> Clip:
    seconds = LEAD_S + CLIP_S + 1
    spectrum_db = -np.abs(OCTAVES - peak) * {
        "traffic": np.where(peak < OCTAVES, 8, 3),
        "birds": 22,
        "voices": np.where(peak < OCTAVES, 5, 11),
    }.get(source, 10)
    if source == "traffic":
        spectrum_db = to_db(to_energy(spectrum_db) + to_energy(rng.uniform(0, 7) - 6 * np.abs(OCTAVES + 4)))
    spectra = to_energy(spectrum_db + rng.normal(0, 3 * (source != "traffic"), (seconds, 1))).astype(np.float32)
    if source in ("birds", "dog"):
        spectra[rng.random(seconds) < 0.3] = 0
        spectra[LEAD_S] = to_energy(spectrum_db)
    audio = carrier(source, spectra, 0, number)
    if source in ("traffic", "voices", "siren"):  # the others have a spectrum of their own
        audio = shape(audio, spectra[LEAD_S:-1], np.ones((CLIP_S, 8, len(STANDARD_HZ)), np.float32))
    entry = Entry(f"{source}/{number}", source, group=f"{source}/{number}")
    return Clip.prepare(entry, analyse_speeds(audio, RATE_HZ, (1, 0.9, 1.1)), lambda: (audio, RATE_HZ))
