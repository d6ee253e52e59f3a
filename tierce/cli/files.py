"""Commands that work on files, with no server."""

import gc
from collections import Counter
from pathlib import Path
from typing import Any

import click

from tierce.cli.options import FILE, frame_files, progress, read_file

MAX_SYNTH_S = 3600
LABELS = {
    "laeq_db": "LAeq",
    "lamax_db": "LAmax",
    "la10_db": "LA10",
    "la50_db": "LA50",
    "la90_db": "LA90",
    "leq_db": "Leq",
}
LABELS |= {"lday_db": "Lday", "levening_db": "Levening", "lnight_db": "Lnight", "lden_db": "Lden"}


@click.command()
@frame_files
@click.option("--json", "as_json", is_flag=True, help="Print one summary a line.")
@click.option("--timeline", is_flag=True, help="Add each source's probability in each second, and the events.")
@click.option("--levels-only", is_flag=True, help="Skip presence and pleasantness.")
@click.option(
    "--periods", default="7,19,23", show_default=True, help="The hours at which day, evening and night start."
)
@click.option("--pleasantness", type=click.Choice(["listening", "isd"]), default="listening", show_default=True)
def analyze(
    paths: tuple[Path, ...],
    as_json: bool,
    timeline: bool,
    levels_only: bool,
    periods: str,
    pleasantness: str,
    **options: Any,
) -> None:
    """Summarise meters' files and tables of levels."""
    gc.disable()  # or it goes over the libraries again and again as they load, and once more at the end
    import orjson

    import apps.ingest.files.reader  # noqa: F401
    from ml.errors import InputError
    from ml.indicators.clock import DayPeriods
    from ml.indicators.recording import summarise_frames
    from ml.presence.model import current_model

    gc.freeze()
    gc.enable()
    failed, day_periods = False, DayPeriods.parse(periods)
    for path in paths:
        try:
            recording = read_file(path, dates_matter=timeline, **options)
            with progress(f"Analysing {path.name}", recording.frames.duration_us.sum() / 1e6, " s") as bar:
                summary = summarise_frames(
                    recording.frames,
                    None if levels_only else current_model(),
                    offsets=recording.clock.offsets,
                    periods=day_periods,
                    pleasantness_model=pleasantness,
                    timeline=timeline,
                    progress=bar.update,
                )
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            failed = True
            continue
        summary = {"file": click.format_filename(path), **summary, "read_as": recording.describe()}
        click.echo(orjson.dumps(summary, option=orjson.OPT_SERIALIZE_NUMPY) if as_json else _describe(summary))
        del recording  # or two long files would be in memory at once
    if failed:
        raise SystemExit(1)


def _describe(summary: dict[str, Any]) -> str:
    read_as = summary["read_as"]
    bands_hz, kind = read_as["bands_hz"], {"third": "third-octave", "octave": "octave"}.get(read_as["width"])
    levels = f"{len(bands_hz)} {kind} bands, {bands_hz[0]:g} to {bands_hz[-1]:g} Hz" if kind else "no bands"
    rows = {
        "Read as": f"{read_as['layout']}: {read_as['period_s']:g} s, {levels}, {read_as['weighting']}-weighted",
        "Frames": f"{summary['frames']}, covering {summary['covered_s']:.10g} s ({summary['coverage']:.0%})",
    }
    rows |= {label: f"{summary[name]:.1f} dB" for name, label in LABELS.items() if summary[name] is not None}
    rows["LAmax"] += f" over {summary['lamax_period_s']:g} s"
    if summary["pleasantness"] is None:
        rows["Sources"] = summary["presence_reason"]
    else:
        heard = [(name, share) for index, (name, share) in enumerate(summary["presence"].items()) if share or index < 3]
        rows |= {
            name.capitalize(): f"{share:.0%} of the time, {summary['source_laeq_db'][name]:.1f} dB alone"
            for name, share in heard
        }
        rows["Pleasantness"] = f"{summary['pleasantness']:.1f} ± {summary['pleasantness_uncertainty']:.1f} out of 10"
        rows["Sounds like"] = "a " + summary["ambiance"].replace("_", " ")
    lines = [summary["file"], *(f"  {label:<13} {text}" for label, text in rows.items())]
    for event in summary["events"] if "timeline" in summary else []:
        lines.append(f"  {event['start']:>8} to {event['end']} s: {event['source']}, {event['laeq_db']} dB")
    return "\n".join(lines)


@click.command()
@frame_files
@click.option("--out", required=True, metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--mute", multiple=True, metavar="SOURCE", help="Leave a source out.")
@click.option("--solo", multiple=True, metavar="SOURCE", help="Keep only this source.")
def synth(paths: tuple[Path, ...], out: Path, mute: tuple[str, ...], solo: tuple[str, ...], **options: Any) -> None:
    """Write DIR/<stem>.wav for each file: the scene that a visitor would hear."""
    import numpy as np

    from ml.acoustics.frames import US
    from ml.presence.model import current_model
    from ml.synthesis import playback, scene

    stem, count = Counter(path.stem for path in paths).most_common(1)[0]
    if count > 1:
        raise click.ClickException(f"{count} of the files would be written to {stem}.wav. Give them different names.")
    stems = scene.chosen_stems(mute, solo)
    out.mkdir(parents=True, exist_ok=True)
    for path in paths:
        frames = read_file(path, dates_matter=False, **options).frames
        scene.check_bands([frames])
        # The file begins where its first frame settles on the grid of seconds.
        step_us = min(int(frames.duration_us[0]), US)
        first_us = (frames.span_us[0] + step_us // 2) // step_us * step_us
        last_us = first_us + frames.span_us[1] - frames.span_us[0]
        start_s, end_s = first_us // US, -(-last_us // US)
        if end_s - start_s > MAX_SYNTH_S:
            raise click.ClickException(f"{path} spans {end_s - start_s} s, and a scene is at most {MAX_SYNTH_S} s.")
        pieces = []
        with progress(f"Synthesizing {path.name}", end_s - start_s, " s") as bar:
            for first_s in range(start_s, end_s, 60):
                score = scene.read_score([frames], first_s, min(first_s + 60, end_s), current_model())
                pieces.append(scene.synthesize(score, stems=stems))
                bar.update(len(pieces[-1]) / scene.RATE_HZ)
        audio = np.concatenate(pieces)[
            slice(*((us - start_s * US) * scene.RATE_HZ // US for us in (first_us, last_us)))
        ]
        (out / f"{path.stem}.wav").write_bytes(playback.to_wav(audio, playback.full_scale_db(audio)))
        click.echo(out / f"{path.stem}.wav")


@click.command()
@click.argument("audio", type=FILE)
@click.option(
    "--full-scale-db", required=True, type=click.FloatRange(0, 160), help="The level of samples whose RMS is 1."
)
@click.option("--out", required=True, metavar="CSV", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--channel", default=1, show_default=True, type=click.IntRange(1))
def bands(audio: Path, full_scale_db: float, out: Path, channel: int) -> None:
    """Turn a recording into 125 ms frames."""
    from apps.ingest.files.audio import write_frames

    if out.exists() and out.samefile(audio):
        raise click.UsageError("--out would overwrite the recording.")
    with progress(f"Filtering {audio.name}", None, " s") as bar:
        count = write_frames(audio, out, full_scale_db, channel - 1, bar)
    click.echo(f"{out}: {count} frames")


COMMANDS = [analyze, synth, bands]
