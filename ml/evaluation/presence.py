"""Scores of the presence model, on real scenes and on mixtures of clips that it never met."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ml.acoustics.bands import A_GAINS, OCTAVES, STANDARD_HZ, to_db, to_energy
from ml.acoustics.frames import US, Frames
from ml.acoustics.grid import Window, on_grid
from ml.evaluation import real
from ml.evaluation.detection import detection_scores
from ml.evaluation.presence_baselines import Detector
from ml.evaluation.report import Cell, Table, interval, mean, pearson, rmse
from ml.indicators import ambiance
from ml.indicators.seconds import analyse, source_levels_db
from ml.presence.context import AHEAD_S, PAST_S, pad_context
from ml.presence.examples import SCENE_S, Examples
from ml.presence.model import Model
from ml.presence.recipe import scene_minutes
from ml.scenes import sensor
from ml.scenes.corpus import Corpus
from ml.scenes.labels import by_second
from ml.scenes.mixing import flicker, mix_stems
from ml.scenes.scenario import Scenario
from ml.sources import MAIN_SOURCES, SOURCES

MAIN = slice(len(MAIN_SOURCES))
TIERCE = "Tierce"


def detectors_of(model: Model) -> dict[str, Detector]:
    def detect(levels_db: np.ndarray) -> np.ndarray:
        return model.run(pad_context(levels_db)[None])[0][0]

    def from_slow(levels_db: np.ndarray) -> np.ndarray:
        return detect(sensor.at_one_second(levels_db[: len(levels_db) // 8 * 8]))

    return {TIERCE: detect, f"{TIERCE}, from 1 s frames": from_slow}


def on_real_scenes(model: Model, baselines: dict[str, Detector], corpus: Corpus, folder: Path) -> Iterator[Table]:
    detectors, lorient = detectors_of(model) | baselines, real.lorient(folder)
    blocks = real.lorient_blocks(folder, lorient)
    found = {name: [detect(slots(frames)) for frames in lorient.frames] for name, detect in detectors.items()}
    yield Table(
        f"Lorient, {len(blocks)} scenes",
        {name: lorient_scores(own, blocks, lorient.presence) for name, own in found.items()},
    )
    yield Table("Lorient, as event detection", {name: detection_scores(own, blocks) for name, own in found.items()})
    others = (real.listening_test(folder), real.grafic(folder))
    table = Table("Time of presence against listeners' ratings")
    for name, detect in detectors.items():
        table.rows[name] = {}
        for scenes in others:
            shares = np.array([detect(slots(frames))[:, MAIN].mean(axis=0) for frames in scenes.frames])
            table.rows[name][f"{scenes.name}, RMSE"] = rmse(shares - scenes.presence)
            table.rows[name][f"{scenes.name}, r"] = _correlations(shares, scenes.presence)
    yield table
    table = Table("Share of the real scenes' seconds in which each further source is reported")
    for scenes in (lorient, *others):
        heard = np.vstack([detectors[TIERCE](slots(frames)) for frames in scenes.frames]) > 0.5
        table.rows[scenes.name] = {
            name: float(heard[:, SOURCES.index(name)].mean()) for name in model.card["sources"][3:]
        }
    yield table
    yield _robustness(detectors[TIERCE], [slots(frames) for frames in lorient.frames], corpus)


def on_mixtures(
    model: Model, baselines: dict[str, Detector], corpus: Corpus, scenes: int, seed: int
) -> Iterator[Table]:
    held_out, rng = corpus.where(lambda entry: entry.split != "train"), np.random.default_rng([seed, 3])
    examples = Examples.simulate(held_out, scenes, rng)
    inputs = [
        examples.with_context(index, rng)[PAST_S:-AHEAD_S].reshape(-1, len(STANDARD_HZ)) for index in range(scenes)
    ]
    found = np.array(list(map(detectors_of(model)[TIERCE], inputs)))[examples.measured] > 0.5
    heard, table = examples.heard[examples.measured], Table(f"Each source in {scenes} held-out mixtures")
    for index, source in enumerate(SOURCES):
        right, said, there = (int(flags[:, index].sum()) for flags in (found & heard, found, heard))
        reported = "yes" if source in model.card["sources"] else "no"
        table.rows[source] = {
            "Precision": right / said if said else None,
            "Recall": right / there if there else None,
            "Clips": sum(clip.entry.label == source for clip in held_out.clips.values()),
            "Reported": reported,
        }
    yield table

    # The indicators take no missing bands, and the thesis's networks are slow, so all meet a part of the scenes.
    whole = [index for index, levels_db in enumerate(inputs) if not np.isnan(levels_db).any()][:200]
    table = Table(f"Traffic, voices and birds in {len(whole)} held-out mixtures")
    for name, detect in (detectors_of(model) | baselines).items():
        own, truth = np.array([detect(inputs[index])[:, MAIN] for index in whole]), examples.heard[whole][:, :, MAIN]
        table.rows[name] = {"Accuracy": float(((own > 0.5) == truth).mean()), "RMSE": rmse((own - truth).mean(axis=1))}
    yield table

    streets = Examples.simulate(held_out, min(scenes, 500), rng, hard=False)
    kinds = [ambiance.NAMES[ambiance.classify(minutes, model)[0]] for minutes in scene_minutes(model, streets)]
    table = Table("Traffic-only LAeq and ambiance in held-out mixtures")
    table.rows["The appendix's scenes"] = _traffic_errors(model, streets) | {
        "Ambiance right": float(np.mean(np.equal(kinds, streets.ambiances)))
    }
    table.rows["Hard scenes"] = _traffic_errors(model, examples)
    yield table


def slots(frames: Frames) -> np.ndarray:
    return to_db(on_grid([frames], 0, frames.span_us[1] * 8 // US, US // 8))


def _correlations(shares: np.ndarray, truth: np.ndarray) -> str:
    return " / ".join(f"{pearson(ours, theirs):.2f}" for ours, theirs in zip(shares.T, truth.T, strict=True))


def lorient_scores(found: list[np.ndarray], blocks: list[np.ndarray], truth: np.ndarray) -> dict[str, Cell]:
    shares = np.array([own[:, MAIN].mean(axis=0) for own in found])
    # A block is judged by the second that holds its middle.
    right = np.array(
        [
            ((own[rows[:, :2].mean(axis=1).astype(int), MAIN] > 0.5) == rows[:, 2:]).mean()
            for own, rows in zip(found, blocks, strict=True)
        ]
    )
    scores = {
        "Accuracy": lambda draw: float(right[draw].mean()),
        "RMSE": lambda draw: rmse((shares - truth)[draw]),
        "Mean r": lambda draw: float(np.mean(list(map(pearson, shares[draw].T, truth[draw].T)))),
    }
    row: dict[str, Cell] = {}
    for name, score in scores.items():
        row |= {name: score(np.arange(len(found))), f"{name}, 95 %": interval(score, len(found))}
    return row | {"r: traffic / voices / birds": _correlations(shares, truth)}


def _robustness(detect: Detector, scenes: list[np.ndarray], corpus: Corpus) -> Table:
    def shares(inputs: list[np.ndarray]) -> np.ndarray:
        return np.mean([detect(levels_db)[:, MAIN].mean(axis=0) for levels_db in inputs], axis=0)

    rng, seeds = np.random.default_rng(0), range(20)
    winds = [Scenario(60, floor_db=20, microphone_wind_db=70, seed=seed) for seed in seeds]
    rows = {
        f"Change under a gain error of {gain_db:+} dB": abs(shares([s + gain_db for s in scenes]) - shares(scenes))
        for gain_db in (-15, 15)
    }
    rows["Digital silence"] = shares([np.full((480, len(OCTAVES)), -60.0)])
    rows["Steady pink noise"] = shares([50 + to_db(flicker(rng, 480)) for _ in seeds])
    rows["Simulated wind on the microphone"] = shares(
        [sensor.measure(mix_stems(wind, Corpus([])).sum(axis=0), rng) for wind in winds]
    )
    if gales := [clip for clip in corpus.clips.values() if clip.entry.label == "wind" and clip.entry.split != "train"]:
        rows["Held-out recordings of wind"] = shares([to_db(clip.energies[0]) + 50 for clip in gales])
    return Table(
        "Mean time of presence, under faults",
        {name: dict(zip(MAIN_SOURCES, map(float, row), strict=True)) for name, row in rows.items()},
    )


def _traffic_errors(model: Model, examples: Examples) -> dict[str, Cell]:
    """The level of unheard traffic has no meaning, so a scene counts if it is heard a tenth of the time."""
    chosen = np.flatnonzero((examples.heard[:, :, 0].mean(axis=1) >= 0.1) & examples.measured.all(axis=1))
    ours, totals = [], []
    for index in chosen:
        levels_db = examples.levels_db[index].astype(float).clip(-60, 160)
        weighted = by_second(to_energy(levels_db)) * A_GAINS
        true_db = to_db((weighted * examples.shares[index, :, 0] / 255).sum(axis=1).mean())
        (seconds,) = analyse([Window([Frames.of(0, US // 8, STANDARD_HZ, "Z", levels_db)], 0, SCENE_S)], model)
        ours.append(abs(float(to_db(to_energy(source_levels_db(seconds)[:, 0]).mean()) - true_db)))
        totals.append(abs(float(to_db(weighted.sum(axis=1).mean()) - true_db)))
    return {
        "Scenes": len(chosen),
        "Mean error, dB": mean(ours),
        "Median, dB": float(np.median(ours or [np.nan])),
        "Mean error of the total LAeq, dB": mean(totals),
    }
