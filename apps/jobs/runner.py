"""A queue's jobs, in a process apart from the worker, which also sends alerts and compacts blocks.

So a job gives way to live data, a crash or a lack of memory ends only that job, and its memory is given back.
The worker writes a byte to this process whenever there may be a job.
"""

import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

import django
from django.db import DatabaseError, InterfaceError, connection

IDLE_S = 120  # long enough to read an upload's preview and go on, with no second wait for a start
NICENESS = 5


def main(queue: str) -> None:
    os.setsid()
    woken = threading.Event()
    threading.Thread(target=_follow_worker, args=[woken], daemon=True).start()
    os.nice(NICENESS)
    with suppress(OSError):  # only Linux has these
        Path("/proc/self/oom_score_adj").write_text("1000")  # or the kernel may choose PostgreSQL
        Path("/proc/self/autogroup").write_text(str(NICENESS))  # where the cores are first shared among sessions
    django.setup()
    from apps.jobs.running import run_next

    while woken.wait(IDLE_S):
        woken.clear()
        try:
            while run_next(queue):
                pass
        except (DatabaseError, InterfaceError) as error:
            logging.getLogger("apps.jobs").warning("The database does not answer: %s", error)
            connection.close()


def _follow_worker(woken: threading.Event) -> None:
    while os.read(0, 4096):
        woken.set()
    os.killpg(0, signal.SIGKILL)  # the worker has gone, and whatever a job started goes too


if __name__ == "__main__":
    main(sys.argv[1])
