"""Work for the tests' jobs. The worker finds it, since it runs in the checkout."""

import hashlib
import os
import signal
import subprocess
import time
from pathlib import Path

from django.db import transaction

from ml.errors import InputError


def reverse_files(work):
    for path in work.inputs:
        work.output(f"reversed {path.name}").write_bytes(path.read_bytes()[::-1])
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in work.inputs]


def rename_site_when_told(work):
    with transaction.atomic():
        work.job.site.name = f"attempt {work.job.attempts}"
        work.job.site.save()
        while not Path(work.job.arguments["signal"]).exists():
            work.progress(0.5, work.job.site.name)
            time.sleep(0.05)


def fail(work):
    if work.job.arguments:
        raise InputError(work.job.arguments["why"])
    raise KeyError("a secret")


def crash(work):
    os.kill(os.getpid(), signal.SIGKILL)


def start_a_program(work):
    with subprocess.Popen(["sleep", "600"]) as program:
        while work.job.attempts == 1:
            work.progress(0.5, program.pid)
            time.sleep(0.05)
        program.kill()
