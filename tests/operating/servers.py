"""Tierce's processes, started one by one as docker/compose.yaml starts them."""

import re
import subprocess
from contextlib import contextmanager

import httpx

from tests.product import TIERCE, eventually


class Role:
    """With a home and a temporary folder of its own."""

    def __init__(self, folder, env, *arguments):
        self.folder, self.log = folder, folder / "log"
        for name in ("home", "tmp"):
            (folder / name).mkdir(parents=True)
        own = {"TIERCE_HOME": "home", "HOME": "home", "TIERCE_CACHE": "home", "TMPDIR": "tmp"}
        env = env | {name: str(folder / part) for name, part in own.items()}
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*TIERCE, *arguments], env=env, cwd=folder, stdout=log, stderr=log)

    @property
    def url(self):
        def said():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"Listening at (\S+)", self.log.read_text())

        return eventually(said, 300)[1]


@contextmanager
def roles(folder, env, *commands):
    started = [Role(folder / f"role-{number}", env, *command) for number, command in enumerate(commands)]
    try:
        yield started
    finally:
        for role in started:
            role.process.terminate()
        for role in started:
            role.process.wait(120)


def try_signing_in(client, name, password, path="/sign-in/"):
    client.get(path)
    form = {"username": name, "password": password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    return client.post(path, data=form)


def signed_in(url, name, password):
    client = httpx.Client(base_url=url, trust_env=False, timeout=60)
    assert try_signing_in(client, name, password).status_code == 302
    return client
