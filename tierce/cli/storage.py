"""Commands for what is stored."""

import click

from tierce.cli.options import django, progress

VACUUM_BLOCKS = 5000


@click.command()
def compact() -> None:
    """Merge and seal all but the newest blocks now, as the background worker does in time."""
    with django():
        from django.db import connection

        from apps.storage import compaction

        def vacuum() -> None:
            with connection.cursor() as cursor:
                cursor.execute("VACUUM ingest_block")

        sensors, total = compaction.due_sensors(0), 0
        with progress("Compacting", len(sensors), " sensors") as bar:
            for key in sensors:
                for count in compaction.compact(key, 0):
                    total += count
                    if total % VACUUM_BLOCKS < count:  # so that the next blocks go where the last were
                        vacuum()
                bar.update()
        vacuum()
        click.echo(f"{total} blocks compacted.")


COMMANDS = [compact]
