"""The command that exports summaries."""

import click

COMMANDS: list[click.Command] = []
