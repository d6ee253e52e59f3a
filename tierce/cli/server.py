"""Commands that run the server and its demo town."""

import click

from tierce.cli.options import django

HOST = click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 opens it to the network.")
PORT = click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))


@click.command()
@HOST
@PORT
@click.option("--demo", is_flag=True, help="Add a simulated town, and keep its sensors sending.")
def up(host: str, port: int, demo: bool) -> None:
    """Start PostGIS, Redis, the web server and the workers."""
    from tierce.embedded import supervisor

    supervisor.up(host, port, demo=demo)


@click.command()
@HOST
@PORT
@click.option("--socket", "descriptor", type=int, hidden=True, help="One that `tierce up` has opened.")
def serve(host: str, port: int, descriptor: int | None) -> None:
    """Run only the web server, on the servers that DATABASE_URL and REDIS_URL name."""
    from tierce import roles

    roles.serve(host, port, descriptor)


@click.command()
@click.argument("queues", metavar="QUEUE...", nargs=-1, required=True)
@click.option("--supervised", is_flag=True, hidden=True, help="`tierce up` has checked the settings.")
def worker(queues: tuple[str, ...], supervised: bool) -> None:
    """Run only a worker, for some of: analysis, listening, jobs, learning and scheduled.

    Each queue needs one or more. The worker of `scheduled` is the scheduler.
    """
    from tierce import roles
    from tierce.celery import QUEUES

    if unknown := set(queues) - set(QUEUES):
        raise click.UsageError(f"There is no queue {min(unknown)}. The queues are {', '.join(QUEUES)}.")
    roles.work(queues, supervised=supervised)


@click.command()
def migrate() -> None:
    """Bring the database up to this version, before `serve` and `worker`. `up` does so by itself."""
    with django():
        click.echo("The database is up to date.")


@click.group()
def demo() -> None:
    """The simulated town."""


@demo.command()
def remove() -> None:
    """Delete the simulated town and all its data."""
    with django():
        from apps.demo.site import remove_site

        click.echo("The demo town is removed." if remove_site() else "There is no demo town.")


@demo.command(hidden=True)
@click.option("--url", required=True)
def run(url: str) -> None:
    """Be the town's sensors. `tierce up --demo` runs this."""
    with django():
        from apps.demo.runner import run_town

        run_town(url)


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": []})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run one of Django's own commands, such as shell."""
    with django():
        from django.core.management import execute_from_command_line

        execute_from_command_line(["tierce manage", *arguments])


COMMANDS = [up, serve, worker, migrate, demo, manage]
