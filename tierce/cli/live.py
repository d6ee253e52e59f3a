"""Commands that bring live frames in."""

import click

COMMANDS: list[click.Command] = []
