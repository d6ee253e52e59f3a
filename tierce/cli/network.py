"""Commands for running a network."""

import click

COMMANDS: list[click.Command] = []
