"""Commands for a site's base map."""

import click

COMMANDS: list[click.Command] = []
