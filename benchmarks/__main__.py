"""`python -m benchmarks [PART...]`. docs/performance.md says what each part measures."""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import psutil

# Any module here that can be run is a part.
PARTS = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py") if '== "__main__"' in path.read_text())


@click.command(context_settings={"help_option_names": ["-h", "--help"]}, epilog=f"The parts: {', '.join(PARTS)}.")
@click.argument("parts", metavar="[PART]...", nargs=-1, type=click.Choice(PARTS))
@click.option("--minutes", type=click.FloatRange(0, min_open=True), help="Of the live load.  [default: 10]")
def main(parts: tuple[str, ...], minutes: float | None) -> None:
    """Run these parts, or all, and print their tables. `python -m benchmarks.PART --help` gives a part's own sizes."""
    memory_gb = psutil.virtual_memory().total / 1e9
    click.echo(f"{os.cpu_count()} cores, {memory_gb:.0f} GB, {platform.machine()}, Python {platform.python_version()}")
    environment = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
    failed = []
    for part in parts or PARTS:
        click.echo(f"\n## {part}\n")
        options = ["--minutes", str(minutes)] if minutes and part == "load" else []
        with tempfile.TemporaryDirectory(prefix="tierce-benchmark-") as folder:  # never a real installation
            Path(folder).chmod(0o755)
            own = {"TIERCE_HOME": f"{folder}/home"}
            if subprocess.run([sys.executable, "-m", f"benchmarks.{part}", *options], env=environment | own).returncode:
                failed.append(part)
    if failed:
        raise click.ClickException(f"These parts failed: {', '.join(failed)}.")


main()
