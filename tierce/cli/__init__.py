"""The `tierce` command. Commands import what they need as they run, so that each starts quickly."""

import os
from typing import Any

import click

from ml.errors import InputError
from tierce.cli import adapting, backup, exports, files, live, maps, models, network, sending, server, sites, storage


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        # The matrices are small, so more threads would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            return super().invoke(context)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="tierce")
def main() -> None:
    """A live map of how a town sounds."""


for module in (server, backup, sites, files, sending, live, maps, network, exports, storage, models, adapting):
    for command in module.COMMANDS:
        main.add_command(command)
