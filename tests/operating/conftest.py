import os
import secrets
import subprocess

import pytest
from django.db import connection

from tests.product import eventually
from tierce.embedded.programs import programs
from tierce.home import database_url


@pytest.fixture
def servers(product, home):
    """The environment that names an empty database and a Redis of the test's own."""
    home.mkdir()
    name, socket = home.name.replace("-", "_"), home / "redis.sock"
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {name}")
    command = [programs() / "redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
    with subprocess.Popen(command, cwd=home, stdout=subprocess.DEVNULL) as redis:
        eventually(socket.exists)
        yield os.environ | {
            "TIERCE_HOME": str(home),
            "DATABASE_URL": f"{database_url().rpartition('/')[0]}/{name}",
            "REDIS_URL": f"unix://{socket}",
            "TIERCE_SECRET_KEY": secrets.token_hex(32),
        }
        redis.terminate()
    with connection.cursor() as cursor:
        cursor.execute(f"DROP DATABASE {name} WITH (FORCE)")
