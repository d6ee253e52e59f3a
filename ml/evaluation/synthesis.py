"""Scores of the synthesizer and its baselines, all from the same 125 ms frames."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from ml.acoustics.bands import A_GAINS, STANDARD_HZ, to_db
from ml.acoustics.filterbank import FilterBank
from ml.acoustics.frames import Frames
from ml.acoustics.spectra import band_energies
from ml.evaluation import synthesis_baselines as baselines
from ml.evaluation.checkpoints import Checkpoints
from ml.evaluation.classifier import CLASSES, Classifier, picture
from ml.evaluation.report import Cell, Table, mean
from ml.evaluation.spectrograms import SIZE, griffin_lim, istft, read_clip, stft, to_frames
from ml.presence.model import Model
from ml.scenes.labels import by_second
from ml.scenes.manifest import MIXED_CLASS, Entry
from ml.synthesis import scene
from ml.synthesis.carriers.signals import RATE_HZ, noise
from ml.synthesis.shaping import shape

Method = Callable[[Frames], np.ndarray]
LONGEST_S = 8
TIERCE, FORCED, FAST_NOISE = "Tierce", "Tierce, with no source detected", "Noise shaped to 125 ms frames"


def own_methods(model: Model) -> dict[str, Method]:
    def score(frames: Frames) -> scene.Score:
        return scene.read_score([frames], 0, len(frames) // 8, model)

    def undetected(frames: Frames) -> np.ndarray:
        blind = score(frames)
        blind.energy[:, -1], blind.energy[:, :-1] = blind.energy.sum(axis=1), 0
        return scene.synthesize(blind)

    def fast_noise(frames: Frames) -> np.ndarray:
        sound = noise(np.random.default_rng(0), len(frames) * RATE_HZ // 8)
        return shape(sound, frames.energy(), np.ones((len(frames), 1, len(STANDARD_HZ)), np.float32))

    return {TIERCE: lambda frames: scene.synthesize(score(frames)), FORCED: undetected, FAST_NOISE: fast_noise}


def pseudo_inverse(frames: Frames) -> np.ndarray:
    return griffin_lim(np.exp(baselines.pseudo_inverse(frames.energy())[1]))


def baseline_methods(
    model: Model, folder: Path, entries: list[Entry], steps: int, checkpoints: Checkpoints
) -> dict[str, Method]:
    @cache
    def clips() -> list[tuple[np.ndarray, str]]:
        training = [entry for entry in entries if entry.split == "train"]
        return [(read_clip(folder / e.path, 4), e.source) for e in tqdm(training, "Reading clips", disable=None)]

    def method(network: baselines.Corrector) -> Method:
        def synthesize(frames: Frames) -> np.ndarray:
            shares = scene.read_score([frames], 0, len(frames) // 8, model).energy.sum(axis=0) @ A_GAINS
            return network.synthesize(frames.energy(), shares / shares.sum())

        checkpoints.load_or_train(
            network, steps, lambda untrained: untrained.fit(clips(), steps, np.random.default_rng(0))
        )
        return synthesize

    torch.manual_seed(0)
    networks = {
        "Refining CNN": baselines.RefiningCnn(),
        "Ad-SBSR": baselines.BandGenerator(),
        "Learned carriers": baselines.LearnedCarriers(),
    }
    return {"Pseudo-inverse": pseudo_inverse} | {name: method(network) for name, network in networks.items()}


def train_judge(folder: Path, entries: list[Entry], steps: int, checkpoints: Checkpoints) -> Classifier:
    def train(judge: Classifier) -> None:
        pictures: dict[str, list[np.ndarray]] = {name: [] for name in CLASSES}
        for entry in tqdm(
            [e for e in entries if e.split == "train" and e.label in CLASSES], "Reading clips", disable=None
        ):
            pictures[entry.label].append(picture(read_clip(folder / entry.path, 12)))
        judge.fit(pictures, steps, np.random.default_rng(0))

    torch.manual_seed(0)
    return checkpoints.load_or_train(Classifier(), steps, train)


def on_clips(
    methods: dict[str, Method], judge: Classifier, folder: Path, entries: list[Entry], most: int, scenes: list[Path]
) -> Iterator[Table]:
    """`most` is the number of held-out clips of each class. `scenes` are further recordings of real streets."""
    rng, chosen = np.random.default_rng(0), []
    for label in (*CLASSES, MIXED_CLASS):
        own = [entry for entry in entries if entry.split != "train" and entry.label == label]
        chosen += [(folder / own[i].path, label, own[i].bandwidth_hz) for i in rng.permutation(len(own))[:most]]
    chosen += [(path, MIXED_CLASS, RATE_HZ / 2) for path in scenes]
    labels = np.array([label for _, label, _ in chosen])
    verdicts: dict[str, list[np.ndarray]] = {name: [] for name in ("The recording", *methods)}
    errors: dict[str, list[tuple[float, ...]]] = {name: [] for name in methods}
    for path, _, bandwidth_hz in tqdm(chosen, "Synthesizing", unit="clip", disable=None):
        audio = read_clip(path, LONGEST_S)
        verdicts["The recording"].append(judge.judge(audio))
        for name, method in methods.items():
            made = method(frames := to_frames(audio))
            verdicts[name].append(judge.judge(made))
            errors[name].append(
                (*band_errors_db(frames, made, bandwidth_hz), *_spectral_errors(audio, made, bandwidth_hz))
            )
    single = labels != MIXED_CLASS
    yield Table(
        f"Recognition of {single.sum()} held-out clips",
        {name: _recognition(np.array(own)[single], labels[single]) for name, own in verdicts.items()},
    )
    columns = (
        "Band error by FFT, dB",
        "Band error by filters, dB",
        "Log-spectral distance",
        "SRR with oracle phase, dB",
    )
    for title, rows in (("held-out clips", single), ("real scenes", ~single)):
        means = {name: map(mean, np.array(own)[rows].T) for name, own in errors.items()}
        yield Table(
            f"Fidelity on {rows.sum()} {title}",
            {name: dict(zip(columns, row, strict=True)) for name, row in means.items()},
        )


def band_errors_db(frames: Frames, audio: np.ndarray, bandwidth_hz: float = RATE_HZ / 2) -> tuple[float, float]:
    """Of 1 s levels from 50 Hz to 10 kHz, after one gain: measured as the frames were, and by `tierce bands`."""
    bands = [50 <= band <= min(10_000, bandwidth_hz / 1.13) for band in STANDARD_HZ]
    energies = band_energies(audio, RATE_HZ), 10 ** (FilterBank(RATE_HZ, 0).feed(audio) / 10)
    differences = ((to_db(by_second(energy)) - to_db(by_second(frames.energy())))[:, bands] for energy in energies)
    by_fft, by_filters = (float(np.abs(difference - np.median(difference)).mean()) for difference in differences)
    return by_fft, by_filters


def _spectral_errors(audio: np.ndarray, made: np.ndarray, bandwidth_hz: float) -> tuple[float, float]:
    """Eqs. 5.3 and 5.2, the first from 60 Hz to the top of the bands or of the recording."""
    truth, ours = stft(audio), np.abs(stft(made))
    bins = slice(2, int(min(bandwidth_hz, 14_000) * SIZE / RATE_HZ))
    distance = np.sqrt(np.mean((2 * np.log10((np.abs(truth) + 0.03) / (ours + 0.03)))[:, bins] ** 2, axis=1)).mean()
    rebuilt = istft(ours * truth / (np.abs(truth) + 1e-12))
    return float(distance), float(to_db(np.sum(audio**2) / np.sum((rebuilt - audio) ** 2)))


def _recognition(probabilities: np.ndarray, labels: np.ndarray) -> dict[str, Cell]:
    named = np.array(CLASSES)[probabilities.argmax(axis=1)]
    recalls = {name: mean(named[labels == name] == name) for name in CLASSES}
    divergence = (probabilities * np.log((probabilities + 1e-12) / probabilities.mean(axis=0))).sum(axis=1)
    return {
        **recalls,
        "Mean": mean(r for r in recalls.values() if r is not None),
        "Inception score": float(np.exp(divergence.mean())),
    }
