"""Commands for what is stored."""

import click

COMMANDS: list[click.Command] = []
