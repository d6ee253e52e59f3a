"""Doing a job. It is claimed with a lock of its connection, which PostgreSQL lets go if the process dies."""

import logging
import shutil
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from django.db import DatabaseError, InterfaceError, OperationalError, connection, connections, transaction
from django.db.models import F
from django.db.models.lookups import IsNull
from django.utils import translation
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from apps.jobs.models import File, Job
from ml.errors import InputError

MAX_ATTEMPTS = 3  # a job that kills its worker must not do so for ever
PROGRESS_EVERY_S = 0.25

logger = logging.getLogger(__name__)


class Cancelled(BaseException):
    """Not an `Exception`, so that work which carries on after errors does not carry on after this."""


class Work:
    """What a job's function is given."""

    def __init__(self, job: Job, folder: Path) -> None:
        self.job, self.folder = job, folder
        self.inputs: list[Path] = []
        self._outputs: list[Path] = []
        self._told_s = -PROGRESS_EVERY_S
        self._aside = connections.create_connection("default")  # outside any transaction of the work's own

    def progress(self, share: float, note: str = "") -> None:
        """Cheap enough to call for every row. Raises `Cancelled` once the job is no longer wanted."""
        if time.monotonic() < self._told_s + PROGRESS_EVERY_S:
            return
        self._told_s = time.monotonic()
        with self._aside.cursor() as cursor:
            cursor.execute(
                "UPDATE jobs_job SET progress = %s, note = %s WHERE id = %s AND state = %s",
                [min(max(float(share), 0), 1), str(note), self.job.pk, Job.State.RUNNING],
            )
            if not cursor.rowcount:
                raise Cancelled

    def output(self, name: str) -> Path:
        """Where to write a file for download."""
        self._outputs.append(self._place(f"output-{len(self._outputs)}", name))
        return self._outputs[-1]

    def fetch_inputs(self) -> None:
        for file in self.job.files.all():
            self.inputs.append(self._place(f"input-{file.number}", file.name))
            with self.inputs[-1].open("wb") as target:
                target.writelines(file.chunks())

    @transaction.atomic
    def finish(self, result: Any) -> None:
        if self._outputs:
            self.job.check_room(sum(path.stat().st_size for path in self._outputs))
        for number, path in enumerate(self._outputs, len(self.inputs)):
            size = path.stat().st_size
            File.objects.create(job=self.job, number=number, name=path.name, size=size, is_output=True).fill(path)
        # If the wish to cancel came too late, the work stands, and its maker must be told so.
        self.job.move([Job.State.RUNNING, Job.State.CANCELLED], Job.State.DONE, progress=1, note="", result=result)

    def close(self) -> None:
        self._aside.close()

    def _place(self, folder: str, name: str) -> Path:
        (self.folder / folder).mkdir()
        return self.folder / folder / Path(name).name


def run_next(queue: str) -> bool:
    """Do the oldest job that no worker holds, with those of signed-in users first. Returns whether there was one."""
    due = Job.objects.due().filter(queue=queue)
    for key in due.order_by(IsNull(F("user"), True), "changed").values_list("pk", flat=True):
        lock = key.int >> 65
        if not _lock("pg_try_advisory_lock", lock):
            continue
        try:
            if job := due.filter(pk=key).first():  # another worker may have just ended it
                with translation.override(job.language or None):
                    _run(job)
                return True
        finally:
            with suppress(OperationalError, InterfaceError):  # a lost connection has lost its locks
                _lock("pg_advisory_unlock", lock)
    return False


def _lock(function: str, key: int) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [key])
        return cursor.fetchone()[0]


def _run(job: Job) -> None:
    prefix, running = f"tierce-job-{job.pk}-", [Job.State.RUNNING]
    for left in Path(tempfile.gettempdir()).glob(f"{prefix}*"):  # by a worker that was killed
        shutil.rmtree(left, ignore_errors=True)
    if job.attempts >= MAX_ATTEMPTS:
        error = _("The worker stopped %(count)d times during this job, perhaps for lack of memory.")
        job.move(running, Job.State.FAILED, error=error % {"count": job.attempts})
        return
    if not job.move([Job.State.WAITING, *running], Job.State.RUNNING, attempts=job.attempts + 1, progress=0):
        return
    job.files.filter(is_output=True).delete()
    try:
        with tempfile.TemporaryDirectory(prefix=prefix) as folder, closing(Work(job, Path(folder))) as work:
            work.fetch_inputs()
            work.finish(import_string(job.kind)(work))
    except Cancelled:
        pass
    except InputError as error:
        job.move(running, Job.State.FAILED, error=str(error).replace("\0", ""))
    except Exception as error:
        # psycopg2 can report a server that died in a statement as the base class itself.
        if isinstance(error, OperationalError | InterfaceError) or type(error) is DatabaseError:
            raise  # it stays due, for when the database is back
        if job.move(running, Job.State.FAILED, error=_("This failed unexpectedly. The server's log has the cause.")):
            logger.exception("The job %s failed.", job.kind)
