"""Scenarios drawn by chance."""

import numpy as np

from ml.scenes.ambiances import AMBIANCES
from ml.scenes.corpus import Corpus
from ml.scenes.scenario import Scenario, Sound
from ml.sources import MAIN_SOURCES, SOURCES, STEMS


def generate(
    corpus: Corpus,
    rng: np.random.Generator,
    duration_s: int,
    ambiance: str | None = None,
    *,
    hard: bool = True,
    background_db: float | None = None,
    liveliness: dict[str, float] | None = None,
) -> Scenario:
    """A scenario of one ambiance.

    `hard` adds what the appendix's tables lack and real streets have: sources that are absent, faint or
    very close, every other source, and wind on the microphone. `liveliness` is the chance that a source is
    about at all.
    """
    name = ambiance or str(rng.choice(list(AMBIANCES)))
    place = AMBIANCES[name]
    script = _Script(corpus, rng, duration_s)
    background_db = rng.normal(*place.level_db) if background_db is None else background_db
    hum_db = rng.normal(*place.hum_db)
    floor_db = background_db - max(hum_db, 0)
    for source in MAIN_SOURCES:
        if rng.random() >= (liveliness or {}).get(source, 0.75 if hard else 1):
            continue
        shift_db = rng.normal({"traffic": 2, "voices": -2, "birds": 0}[source], 6) if hard else 0
        background, events = place.backgrounds[source], place.events[source]
        if rng.random() < background.probability * (0.55 if hard and source != "traffic" else 1):
            ratio_db = min(hum_db, 0) if source == "traffic" else rng.normal(*background.ratio_db) + shift_db
            script.background(source, background_db + ratio_db)
        if rng.random() < events.probability:
            pace = rng.uniform(0.3, 1.2) if hard else 1
            onset_s = -rng.uniform(0, events.interval_s[0] * pace) - 5
            while onset_s < duration_s:
                script.event(
                    source, onset_s, background_db + rng.normal(*events.ratio_db) + shift_db + rng.normal(0, 3)
                )
                onset_s += max(rng.normal(*events.interval_s) * pace, 2)
    wind_db = None
    if hard:
        script.extras(background_db)
        wind_db = floor_db + rng.uniform(3, 28) if rng.random() < 0.4 else None
    return Scenario(duration_s, script.sounds, name, floor_db, rng.uniform(0.2, 1.8), wind_db, int(rng.integers(2**31)))


def close_ups(corpus: Corpus, rng: np.random.Generator, duration_s: int) -> Scenario:
    """One source at a time, far above everything else, as when it is right under the sensor."""
    if rng.random() < 0.15:  # or none at all
        wind_db = rng.uniform(55, 100) if rng.random() < 0.6 else None
        return Scenario(duration_s, floor_db=40, microphone_wind_db=wind_db, seed=int(rng.integers(2**31)))
    script = _Script(corpus, rng, duration_s)
    onset_s = 0.0
    while onset_s < duration_s:
        source = str(rng.choice([*STEMS, *MAIN_SOURCES, "voices", "construction", "other"]))
        script.add(source, onset_s, 70 + rng.normal(0, 3), close=True)
        onset_s += min(script.sounds[-1].duration_s if script.sounds else 0, 20) // 1 + rng.integers(3, 9)
    return Scenario(
        duration_s, script.sounds, "", 70 - rng.uniform(15, 65), rng.uniform(0.1, 1), seed=int(rng.integers(2**31))
    )


class _Script:
    """Turns "a bird, here, this loud" into sounds."""

    def __init__(self, corpus: Corpus, rng: np.random.Generator, duration_s: int) -> None:
        self.corpus, self.rng, self.duration_s = corpus, rng, duration_s
        self.sounds: list[Sound] = []

    def add(
        self,
        source: str,
        onset_s: float,
        level_db: float,
        duration_s: float | None = None,
        *,
        kind: str | None = None,
        far: bool = False,
        close: bool = False,
        passing_s: float = 0,
    ) -> float:
        """Add one sound, if the corpus has its source. Returns its end."""
        rng = self.rng
        clip = self.corpus.draw(rng, source, kind) or self.corpus.draw(rng, source)
        if clip is None:
            return np.inf
        as_recorded = close and rng.random() < 0.5
        sound = Sound(
            source,
            onset_s,
            duration_s or min(clip.duration_s, 20),
            level_db,
            clip.entry.path,
            offset=rng.random() if duration_s or clip.duration_s > 20 else 0,
            speed=0 if as_recorded else int(rng.integers(len(clip.energies))),
            distance_m=0
            if as_recorded
            else float(np.exp(rng.uniform(*np.log((20, 200) if far else (0.5, 15) if close else (2, 80))))),
            tilt_db=rng.normal(0, 1),
            passing_s=passing_s,
        )
        if onset_s < self.duration_s and onset_s + sound.duration_s > -2:
            self.sounds.append(sound)
        return onset_s + sound.duration_s

    def vehicle(self, source: str, closest_s: float, level_db: float, passing_s: float, *, far: bool = False) -> None:
        self.add(
            source, closest_s - 8 * passing_s, level_db, 16 * passing_s, kind="event", far=far, passing_s=passing_s
        )

    def event(self, source: str, onset_s: float, level_db: float) -> None:
        rng = self.rng
        if source == "traffic":
            if rng.random() < 0.75:
                self.vehicle(source, onset_s, level_db + 3, rng.uniform(0.6, 3.5))
            else:
                self.add(source, onset_s, level_db, rng.uniform(4, 20) if rng.random() < 0.4 else None)
            return
        for _ in range(rng.integers(1, 4)):
            onset_s = self.add(source, onset_s, level_db + rng.normal(0, 2), kind="event") + rng.exponential(0.7)

    def background(self, source: str, level_db: float) -> None:
        rng, whole_s = self.rng, self.duration_s + 4
        if source == "traffic" and rng.random() < 0.8:
            for closest_s in rng.uniform(-8, whole_s + 4, max(2, round(whole_s * rng.uniform(0.08, 0.22)))):
                self.vehicle(source, closest_s, level_db + rng.normal(-2, 3), rng.uniform(2, 7), far=True)
        elif source == "traffic" or rng.random() < 0.35:
            self.add(source, -2, level_db, whole_s, kind="background", far=rng.random() < 0.5)
        else:
            count = int(rng.integers(1, 5))
            for _ in range(count):
                onset_s, own_db = rng.uniform(-5, 0), level_db - 10 * np.log10(count) + rng.normal(0, 3)
                while onset_s < self.duration_s:
                    end_s = self.add(source, onset_s, own_db, rng.uniform(5, 15), kind="event", far=rng.random() < 0.6)
                    onset_s = end_s + rng.exponential(1)

    def extras(self, background_db: float) -> None:
        rng, whole_s = self.rng, self.duration_s + 4
        chance = 0.2 if rng.random() < 0.25 else 0.02
        for source in SOURCES[len(MAIN_SOURCES) :]:
            if rng.random() > chance:
                continue
            level_db, onset_s = background_db + rng.normal(10, 5), rng.uniform(-5, self.duration_s - 3)
            if source in ("rain", "wind"):
                self.add(source, -2, level_db, whole_s)
            elif source in ("rail", "aircraft"):
                self.add(source, onset_s - 8, level_db, rng.uniform(8, 30))
            elif source in ("horn", "dog"):
                self.event(source, onset_s, level_db + 3)
            else:
                self.add(source, onset_s - 4, level_db, rng.uniform(4, 25), far=rng.random() < 0.4)
        if rng.random() < 0.25:
            self.add("other", -2, background_db + rng.normal(-2, 6), whole_s, kind="background")
        for onset_s in rng.uniform(-2, self.duration_s, rng.poisson(self.duration_s / 25)):
            self.add("other", onset_s, background_db + rng.normal(0, 7), kind="event")
