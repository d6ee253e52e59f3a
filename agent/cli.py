"""`tierce agent`, which is `tierce-agent` where it is installed alone. Commands import what they need as they run."""

import logging
import os
import re
import resource
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import click
import platformdirs

from ml.errors import InputError

if TYPE_CHECKING:
    from agent.audio import Audio
    from agent.uplink import Uplink

Command = Callable[..., None]
RAW_FORMATS = {"S16_LE": "PCM_16", "S24_3LE": "PCM_24", "S32_LE": "PCM_32", "FLOAT_LE": "FLOAT"}  # by ALSA's names


def _address(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    try:
        if text is None or (
            (parts := urlsplit(text)).scheme in ("http", "https") and parts.hostname and parts.port != 0
        ):
            return text
    except ValueError:
        pass
    raise click.BadParameter("Give an address such as https://noise.example.org.")


def _word(context: click.Context, parameter: click.Parameter, text: str) -> str:
    # It is not repeated, since it may be a token.
    if not re.fullmatch(r"[\w-][\w:.-]*", text.strip(), re.ASCII):
        raise click.BadParameter("It must be one word of letters, digits, - and _.")
    return text.strip()


def _start_s(context: click.Context, parameter: click.Parameter, start: datetime | None) -> float | None:
    return start.timestamp() if start else None


def _folder(context: click.Context, parameter: click.Parameter, folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise click.BadParameter(f"{folder}: {error.strerror}.") from None
    return folder


def _options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


_state = click.option(
    "--state",
    envvar="TIERCE_AGENT_HOME",
    type=click.Path(file_okay=False, path_type=Path),
    default=platformdirs.user_state_dir("tierce-agent"),
    callback=_folder,
    help="The folder of the spool and the calibration.",
)
_server = _options(
    click.option("--url", envvar="TIERCE_SERVER", required=True, callback=_address, help="The Tierce server."),
    click.option("--sensor", envvar="TIERCE_SENSOR", required=True, callback=_word, metavar="ID"),
    click.option("--token", envvar="TIERCE_TOKEN", required=True, callback=_word, help="Better set TIERCE_TOKEN."),
    click.option("--spool-mb", default=500, type=click.IntRange(1), help="The spool's limit. A day takes 45 MB."),
    _state,
)
_input = _options(
    click.option("--device", help="The microphone: its number, or part of its name.  [default: the system's]"),
    click.option(
        "--input",
        "path",
        type=click.Path(exists=True, dir_okay=False, allow_dash=True),
        help="An audio file, or - for standard input, in place of a microphone.",
    ),
    click.option("--channel", default=1, type=click.IntRange(1), help="The channel to measure."),
    click.option("--rate", "rate_hz", type=click.IntRange(8000, 384_000), help="In Hz.  [a microphone's: 48000]"),
    click.option("--raw", type=click.Choice(list(RAW_FORMATS)), help="The samples of an --input with no header."),
    click.option("--channels", default=1, type=click.IntRange(1, 64), help="How many --raw has."),
)


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would put audio on the disk
        logging.basicConfig(format="%(asctime)s %(message)s")
        logging.getLogger("agent").setLevel(logging.INFO)
        try:
            return super().invoke(context)
        except InputError as error:
            raise click.ClickException(str(error)) from None


@click.group("agent", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
def main() -> None:
    """Make a sensor of this computer. It sends levels, never audio."""


@main.command()
def devices() -> None:
    """List the microphones."""
    from agent.audio import microphones

    click.echo("\n".join(microphones()) or "There is no microphone.")


@main.command()
@_input
@click.option("--level-db", default=94.0, help="The level of the calibrator's tone.")
@click.option("--beside-meter", "beside_s", type=click.IntRange(1, 3600), metavar="SECONDS", help="With no calibrator.")
@_state
def calibrate(level_db: float, beside_s: int | None, state: Path, **source: Any) -> None:
    """Find how loud full scale is, and keep that for `run`.

    Fit a calibrator on the microphone first. Or, with --beside-meter, measure for that many seconds beside a sound
    level meter, and then type the LAeq that it shows.
    """
    from tqdm import tqdm

    from agent import calibration

    if beside_s and source["path"] == "-":
        raise click.UsageError("--beside-meter asks a question, so it cannot also read audio from standard input.")
    audio, length_s = _open(**source, start_s=0), beside_s or calibration.TONE_S
    if beside_s:
        click.echo(f"Start the meter now, and stop it in {beside_s} s.")
    with tqdm(desc="Listening", total=length_s, bar_format="{l_bar}{bar}", leave=False, disable=None) as bar:
        bands_hz, energy = calibration.listen(audio, length_s, bar.update)
    if beside_s:
        full_scale_db = calibration.by_meter(bands_hz, energy, click.prompt("The meter's LAeq, in dB", type=float))
    else:
        full_scale_db, tone_hz = calibration.by_calibrator(bands_hz, energy, level_db)
        click.echo(f"Heard a steady tone at {tone_hz:g} Hz, taken as {level_db:g} dB.")
    earlier_db = calibration.load(state, audio.name)
    calibration.save(state, audio.name, full_scale_db)
    change = "" if earlier_db is None else f", a change of {full_scale_db - earlier_db:+.1f} dB"
    click.echo(f"Full scale is {full_scale_db:.1f} dB for {audio.name}{change}. Leave the input's gain as it is now.")


@main.command()
@_server
@_input
@click.option("--cense", callback=_address, metavar="URL", help="A CENSE sensor to read, in place of a microphone.")
@click.option(
    "--start",
    "start_s",
    type=click.DateTime(["%Y-%m-%dT%H:%M:%S%z"]),
    callback=_start_s,
    metavar="TIME",
    help="When the --input began, as 2027-01-04T10:00:00Z. It is then read at full speed.",
)
@click.option(
    "--full-scale-db", type=click.FloatRange(40, 160), help="In place of `calibrate`: the level at an RMS of 1."
)
@click.option("--batch-s", default=5.0, type=click.FloatRange(1, 60), help="How often to spool and send.")
def run(
    url: str,
    sensor: str,
    token: str,
    spool_mb: int,
    state: Path,
    cense: str | None,
    full_scale_db: float | None,
    batch_s: float,
    **source: Any,
) -> None:
    """Measure 125 ms third-octave frames, and send them."""
    from agent import calibration, clock, running
    from agent.cense import poll
    from agent.measuring import measure
    from agent.timeline import Timeline

    if sum(map(bool, (cense, source["path"], source["device"]))) > 1:
        raise click.UsageError("Choose one of --device, --input and --cense.")
    if source["start_s"] is not None and not source["path"]:
        raise click.UsageError("--start is for an --input.")
    stopping = running.catch_signals()
    if cense:
        readings, live = poll(cense, stopping), False
    else:
        audio = _open(**source)
        if (full_scale_db := full_scale_db or calibration.load(state, audio.name)) is None:
            raise InputError(
                f"There is no calibration for {audio.name}, so its levels would mean nothing. "
                "Run `tierce agent calibrate`, or give --full-scale-db."
            )
        readings, live = measure(audio, full_scale_db, stopping), audio.live
        logging.getLogger(__name__).info("Measuring at %d Hz, with full scale at %g dB.", audio.rate_hz, full_scale_db)
    offset_s = clock.offset_s if live else float
    with _uplink(url, sensor, token, spool_mb, state, offset_s) as uplink:
        running.run(readings, Timeline(uplink.spool.add, batch_s, offset_s), uplink, stopping)
        if stopping():
            click.echo(f"Stopped. Batches that wait for the next run: {len(uplink.spool)}.", err=True)
        else:
            _drain(uplink, stopping)


@main.command()
@_server
def send(**server: Any) -> None:
    """Send what is in the spool, and measure nothing."""
    with _uplink(**server) as uplink:
        _drain(uplink)


def _open(
    device: str | None,
    path: str | None,
    channel: int,
    rate_hz: int | None,
    raw: str | None,
    channels: int,
    start_s: float | None,
) -> "Audio":
    from agent import audio

    if raw and not (path and rate_hz):
        raise click.UsageError("--raw needs --input and --rate.")
    if not path:
        return audio.microphone(device, rate_hz, channel - 1)
    layout = {"format": "RAW", "endian": "LITTLE", "samplerate": rate_hz, "channels": channels}
    return audio.recording(path, channel - 1, {**layout, "subtype": RAW_FORMATS[raw]} if raw else {}, start_s=start_s)


@contextmanager
def _uplink(
    url: str, sensor: str, token: str, spool_mb: int, state: Path, offset_s: Callable[[], float] = float
) -> Iterator["Uplink"]:
    import httpx

    from agent.spool import Spool
    from agent.uplink import Uplink

    os.umask(0o077)  # 125 ms frames can give away words
    with closing(Spool(state / f"{sensor}.spool", spool_mb * 10**6, offset_s)) as spool:
        client = httpx.Client(base_url=url, timeout=30)
        yield Uplink(spool, client, sensor, token, check_clock=offset_s is not float)


def _drain(uplink: "Uplink", stopping: Callable[[], bool] = bool) -> None:
    from tqdm import tqdm

    from agent.running import drain

    with tqdm(desc="Sending", total=len(uplink.spool), unit=" batches", delay=1, leave=False, disable=None) as bar:
        drain(uplink, lambda left: bar.update(bar.total - left - bar.n), stopping)
    click.echo(f"Sent {uplink.sent} frames.")
