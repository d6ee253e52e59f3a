"""Commands that simulate scenes, train a model and score it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ml.presence.settings import Recipe
from ml.scenes.ambiances import AMBIANCES
from tierce import home
from tierce.cli.options import FILE, FOLDER

if TYPE_CHECKING:
    from ml.evaluation.report import Table
    from ml.scenes.corpus import Corpus

PARTS = ("presence", "pleasantness", "synthesis", "privacy", "adaptation")
_OUT = click.Path(file_okay=False, path_type=Path)
_COUNT = click.IntRange(1)


@contextmanager
def _needs(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"This needs {error.name}. In Tierce's folder, run: pip install '.[{extra}]'"
        ) from None


def _corpus(sounds: Path) -> "Corpus":
    from ml.scenes.corpus import load_corpus

    return load_corpus(sounds, home.cache() / "sounds")


@click.command()
@click.argument("sounds", type=FOLDER)
@click.option("--out", required=True, metavar="DIR", type=_OUT)
@click.option("--ambiance", type=click.Choice(list(AMBIANCES)), help="By default, any.")
@click.option("--duration-s", default=45, show_default=True, type=click.IntRange(1, 600))
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
@click.option("--hard", is_flag=True, help="Add faint and rare sources, and wind, as in training.")
@click.option("--replicate", metavar="JSON", type=FILE, help="Make this scenario, in place of a new one.")
def simulate(
    sounds: Path, out: Path, ambiance: str | None, duration_s: int, seed: int, hard: bool, replicate: Path | None
) -> None:
    """Write a scene from the sounds of a corpus: its scenario, frames, labels and audio."""
    import numpy as np

    from apps.ingest.files.writing import write_header, write_rows
    from ml.acoustics.bands import STANDARD_HZ, to_db
    from ml.acoustics.frames import MAX_DB, MIN_DB
    from ml.scenes import labels, mixing, waveforms
    from ml.scenes.generation import generate
    from ml.scenes.scenario import Scenario
    from ml.sources import STEMS
    from ml.synthesis import playback

    corpus = _corpus(sounds)
    if replicate:
        scenario = Scenario.from_json(replicate.read_bytes())
    else:
        scenario = generate(corpus, np.random.default_rng(seed), duration_s, ambiance, hard=hard)
    stems, audio = mixing.mix_stems(scenario, corpus), waveforms.mix_audio(scenario, corpus)
    levels_db = to_db(mixing.add_stems(stems, np.random.default_rng(scenario.seed))).clip(MIN_DB, MAX_DB)
    out.mkdir(parents=True, exist_ok=True)
    (out / "scenario.json").write_text(scenario.to_json())
    for name, rows, columns, form in (
        ("frames", levels_db, STANDARD_HZ, "%.1f"),
        ("labels", labels.label(stems), STEMS, "%d"),
    ):
        with (out / f"{name}.csv").open("w") as file:
            write_header(file, columns)
            write_rows(file, rows, scenario.duration_s / len(rows), form=form)
    full_scale_db = playback.full_scale_db(audio)
    (out / "audio.wav").write_bytes(playback.to_wav(audio, full_scale_db))
    click.echo(f"Wrote {out}. In audio.wav, full scale is {full_scale_db} dB.")


@click.command()
@click.argument("sounds", type=FOLDER)
@click.option("--out", required=True, metavar="DIR", type=_OUT, help="For the model. TIERCE_MODEL=DIR puts it to use.")
@click.option("--seed", default=Recipe.seed, show_default=True, type=click.IntRange(0))
@click.option("--scenes", default=Recipe.scenes, show_default=True, type=_COUNT, help="Each takes 45 kB of memory.")
@click.option("--steps", default=Recipe.steps, show_default=True, type=_COUNT)
@click.option("--permissive", is_flag=True, help="Use only CC0, CC BY and public domain clips.")
def train(sounds: Path, out: Path, **settings: Any) -> None:
    """Train a presence model on scenes simulated from SOUNDS, a folder with a manifest.csv."""
    with _needs("train"):
        from ml.presence import recipe

        out.mkdir(parents=True, exist_ok=True)  # a folder that cannot be made must not cost the training
        model = recipe.train(_corpus(sounds), Recipe(**settings), out)
    click.echo(f"Wrote {model.version} to {out}. It reports: {', '.join(model.card['sources'])}.")


@click.command()
@click.argument("sounds", type=FOLDER)
@click.option("--real", metavar="DIR", type=FOLDER, help="Real scenes with people's judgements; see docs/model.md.")
@click.option("--model", "model_folder", metavar="DIR", type=FOLDER, help="By default, the model in use.")
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), help="By default, all but adaptation.")
@click.option(
    "--baseline-steps",
    default=1000,
    show_default=True,
    type=click.IntRange(0),
    help="0 leaves out the trained baselines.",
)
@click.option(
    "--judge-steps", default=3000, show_default=True, type=_COUNT, help="For the classifier that recognises sounds."
)
@click.option("--scenes", default=3000, show_default=True, type=click.IntRange(20), help="Held-out mixtures.")
@click.option("--clips", default=40, show_default=True, type=_COUNT, help="Held-out clips of each class.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
@click.option(
    "--out", metavar="JSON", type=click.Path(dir_okay=False, path_type=Path), help="Also save scores and settings."
)
def evaluate(out: Path | None, model_folder: Path | None, **settings: Any) -> None:
    """Score the models beside their baselines, on the held-out clips of SOUNDS and on real scenes."""
    from ml.presence.model import Model, current_model

    model, tables = Model(model_folder) if model_folder else current_model(), []
    with _needs("evaluate"):
        for table in _tables(model, **settings):
            click.echo(table.markdown())
            tables.append(asdict(table))
    if out:
        out.write_text(
            json.dumps({"model": model.version, "settings": settings, "tables": tables}, indent=1, default=str)
        )


def _tables(
    model: Any,
    sounds: Path,
    real: Path | None,
    parts: tuple[str, ...],
    baseline_steps: int,
    judge_steps: int,
    scenes: int,
    clips: int,
    seed: int,
) -> "Iterator[Table]":
    from ml.evaluation import pleasantness, presence, privacy, synthesis
    from ml.evaluation.checkpoints import Checkpoints
    from ml.evaluation.presence_baselines import train_baselines
    from ml.scenes.manifest import read_manifest

    if "pleasantness" in parts and not real:
        raise click.UsageError("Scoring pleasantness takes people's ratings: give --real.")
    parts, entries = parts or PARTS[:-1], read_manifest(sounds)
    if all(entry.split == "train" for entry in entries):
        raise click.ClickException("Every clip of the manifest is in the `train` split, so none is left to score on.")
    checkpoints = Checkpoints(home.cache() / "baselines", (sounds / "manifest.csv").read_bytes())
    if "presence" in parts:
        corpus, recipe = _corpus(sounds), Recipe(**model.card["recipe"])
        # A new model may come of a changed simulator, and its baselines must then see the new scenes.
        own = replace(checkpoints, corpus_key=checkpoints.corpus_key + model.version.encode())
        detectors = train_baselines(corpus, recipe, baseline_steps, own) if baseline_steps else {}
        if real:
            yield from presence.on_real_scenes(model, detectors, corpus, real)
        yield from presence.on_mixtures(model, detectors, corpus, scenes, seed)
    if "adaptation" in parts:
        from ml.evaluation import adaptation

        yield adaptation.in_towns(model, _corpus(sounds), range(seed, seed + 2))
        if real:
            yield from adaptation.on_real_scenes(model, real)
    if "pleasantness" in parts and real:
        yield from pleasantness.on_ratings(model, real)
    methods = synthesis.own_methods(model)
    if baseline_steps and {"synthesis", "privacy"} & set(parts):
        methods |= synthesis.baseline_methods(model, sounds, entries, baseline_steps, checkpoints)
    if "synthesis" in parts:
        judge = synthesis.train_judge(sounds, entries, judge_steps, checkpoints)
        yield from synthesis.on_clips(
            methods, judge, sounds, entries, clips, sorted(real.glob("*/audio/*")) if real else []
        )
    if "privacy" in parts:
        yield privacy.on_speech(methods, sounds, entries, min(clips, 16))


COMMANDS = [simulate, train, evaluate]
