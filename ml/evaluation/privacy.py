"""What synthesized sound gives away of speech: its words, and its rhythm within each second."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from scipy.signal import resample_poly
from tqdm import tqdm

from ml.acoustics.bands import STANDARD_HZ, to_db
from ml.acoustics.spectra import band_energies
from ml.errors import InputError
from ml.evaluation.report import Table, mean, pearson
from ml.evaluation.spectrograms import read_clip, to_frames
from ml.evaluation.synthesis import Method
from ml.scenes.manifest import Entry
from ml.synthesis.carriers.signals import RATE_HZ

WHISPER = "openai/whisper-base"
SPEECH_BANDS = [200 <= band <= 4000 for band in STANDARD_HZ]
TRAFFIC_DB = -5  # against the speech


def rhythm_correlation(original: np.ndarray, made: np.ndarray) -> float:
    """Of the 125 ms levels from 200 Hz to 4 kHz, each less the mean of its second."""
    levels_db = (to_db(band_energies(audio, RATE_HZ)[:, SPEECH_BANDS] + 1e-3) for audio in (original, made))
    seconds = (each.reshape(-1, 8, sum(SPEECH_BANDS)) for each in levels_db)
    return pearson(*((each - each.mean(axis=1, keepdims=True)).ravel() for each in seconds))


def on_speech(methods: dict[str, Method], folder: Path, entries: list[Entry], most: int) -> Table:
    """The words of a clip are those that Whisper hears in its clean recording."""
    import jiwer

    held_out, rng = [entry for entry in entries if entry.split != "train"], np.random.default_rng(0)
    talks = [e for e in held_out if e.subclass == "read_speech"] or [e for e in held_out if e.label == "voices"]
    cars = [entry for entry in held_out if entry.label == "traffic"]
    if not talks or not cars:
        raise InputError("Scoring privacy takes held-out clips of voices and of traffic.")
    clean = [read_clip(folder / talks[index].path, 12) for index in rng.permutation(len(talks))[:most]]
    noisy = [
        talk
        + np.resize(read_clip(folder / cars[rng.integers(len(cars))].path, 12), len(talk)) * 10 ** (TRAFFIC_DB / 20)
        for talk in clean
    ]
    transcribe = _whisper()
    spoken = [text or "-" for text in transcribe(clean)]

    def recovered(texts: list[str]) -> float:
        return jiwer.process_words(spoken, texts).hits / len(" ".join(spoken).split())

    table = Table(f"Speech in {len(clean)} clips, {len(' '.join(spoken).split())} words")
    for name, method in tqdm(methods.items(), "Transcribing", unit="method", disable=None):
        row = table.rows.setdefault(name, {})
        for condition, clips in (("clean", clean), ("under traffic", noisy)):
            made = [method(to_frames(clip)) for clip in clips]
            row[f"Words, {condition}"] = recovered(texts := transcribe(made))
            row[f"By chance, {condition}"] = recovered([*texts[1:], texts[0]])  # against the wrong clip
            row[f"Rhythm, {condition}"] = mean(map(rhythm_correlation, clips, made))
    return table


def _whisper() -> Callable[[list[np.ndarray]], list[str]]:
    from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    processor, network = (
        WhisperProcessor.from_pretrained(WHISPER),
        WhisperForConditionalGeneration.from_pretrained(WHISPER),
    )

    @torch.no_grad()
    def transcribe(clips: list[np.ndarray]) -> list[str]:
        audio = [resample_poly(clip / np.abs(clip).max() / 2, 1, 2) for clip in clips]
        features = processor(audio, sampling_rate=RATE_HZ // 2, return_tensors="pt").input_features
        tokens = network.generate(features, language="en", task="transcribe", max_new_tokens=56)
        return [
            " ".join(re.findall(r"[a-z']+", text.lower()))
            for text in processor.batch_decode(tokens, skip_special_tokens=True)
        ]

    return transcribe
