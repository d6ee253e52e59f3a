import math
import uuid
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.contrib.auth.models import AnonymousUser, User
from django.db import connection, models, transaction
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from apps.sensors.models import Sensor, Site
from ml.errors import InputError

PART_BYTES = 4 * 2**20
MAX_FILES = 500  # uploads of one job
MAX_JOB_BYTES = 2 * 2**30  # for one job's uploads, and again for its outputs
MAX_STORED_BYTES = 20 * 2**30  # of all jobs
MAX_VISITORS_BYTES = 5 * 2**30  # the share of that which visitors can fill
MAX_UNFINISHED = 5  # for each user, and for all visitors together
KEPT = timedelta(hours=24)  # after a job's end
PATIENCE = timedelta(minutes=15)  # with an upload that has stopped
MAKING_LOCK = 0x6A6F_6273


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, user: User | AnonymousUser) -> "JobQuerySet":
        own = self.filter(models.Q(user=None) | models.Q(user=user.pk), site__in=Site.objects.visible_to(user))
        fine_sites = Site.objects.of_member(user) if user.has_perm("sensors.read_fine_frames") else Site.objects.none()
        own = own.filter(~models.Q(arguments__contains={"fine": True}) | models.Q(site__in=fine_sites))
        return own.exclude(sensors__in=Sensor.objects.exclude(pk__in=Sensor.objects.visible_to(user)))

    def due(self) -> "JobQuerySet":
        """Those that a worker should try to claim. One that is running may have lost its worker."""
        return self.filter(state__in=[Job.State.WAITING, Job.State.RUNNING])

    def unfinished(self) -> "JobQuerySet":
        return self.filter(state__in=[Job.State.UPLOADING, Job.State.WAITING, Job.State.RUNNING])

    def expired(self) -> "JobQuerySet":
        now = timezone.now()
        abandoned = models.Q(state=Job.State.UPLOADING, changed__lt=now - PATIENCE)
        return self.filter(abandoned | models.Q(state__in=Job.ENDED, changed__lt=now - KEPT))


class Job(models.Model):
    class State(models.TextChoices):
        UPLOADING = "uploading"
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ENDED = (State.DONE, State.FAILED, State.CANCELLED)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="jobs")
    site = models.ForeignKey(Site, models.CASCADE, related_name="jobs")
    sensors = models.ManyToManyField(Sensor, related_name="+", help_text="Those that its files tell of.")
    kind = models.CharField(max_length=200, help_text="The dotted name of the function that does the work.")
    arguments = models.JSONField(default=dict)
    queue = models.CharField(max_length=20, default="jobs", help_text="Celery's. Each runs its jobs one at a time.")
    language = models.CharField(max_length=20)
    state = models.CharField(max_length=10, choices=State, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    progress = models.FloatField(default=0)
    note = models.TextField(blank=True)
    result = models.JSONField(null=True)
    error = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)
    changed = models.DateTimeField(default=timezone.now)

    objects = JobQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.kind} ({self.state})"

    @classmethod
    @transaction.atomic
    def make(
        cls,
        user: User | AnonymousUser,
        site: Site,
        function: Callable[[Any], Any],
        arguments: dict[str, Any],
        uploads: Sequence[tuple[str, int]] = (),
        queue: str = "jobs",
    ) -> "Job":
        """`uploads` are the names and sizes of the files that will follow."""
        with connection.cursor() as cursor:  # or requests that come together would all pass the limits
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [MAKING_LOCK])
        if cls.objects.unfinished().filter(user=user.pk).count() >= MAX_UNFINISHED:
            raise InputError(
                _("%(count)d jobs are under way. Try again when one has ended.") % {"count": MAX_UNFINISHED}
            )
        job = cls.objects.create(
            user_id=user.pk,
            site=site,
            kind=f"{function.__module__}.{function.__name__}",
            arguments=arguments,
            queue=queue,
            language=translation.get_language() or "",
            state=cls.State.UPLOADING,
        )
        job.check_room(sum(size for name, size in uploads))
        File.objects.bulk_create(
            File(job=job, number=number, name=name, size=size) for number, (name, size) in enumerate(uploads)
        )
        job.queue_if_complete()
        return job

    def check_room(self, size: int) -> None:
        if size > MAX_JOB_BYTES:
            raise InputError(
                _("The files are over %(size)d GiB, the limit for one job.") % {"size": MAX_JOB_BYTES >> 30}
            )
        shares = [(File.objects.all(), MAX_STORED_BYTES)]
        if self.user_id is None:
            shares.append((File.objects.filter(job__user=None), MAX_VISITORS_BYTES))
        if any(files.aggregate(sum=models.Sum("size", default=0))["sum"] + size > limit for files, limit in shares):
            raise InputError(_("The space for uploads and downloads is full. It is cleared within a day."))

    def queue_if_complete(self) -> None:
        received = Part.objects.filter(file__job=self).count()
        expected = sum(file.part_count for file in self.files.all())
        if received < expected:
            self.move([self.State.UPLOADING], self.State.UPLOADING, progress=received / expected)
        else:
            self._queue([self.State.UPLOADING])

    def again(self, arguments: dict[str, Any]) -> None:
        if not self._queue([self.State.DONE, self.State.FAILED], arguments=arguments, result=None, error=""):
            raise InputError(_("This job is under way, or was cancelled."))

    def cancel(self) -> None:
        if self.move([self.State.UPLOADING, self.State.WAITING, self.State.RUNNING], self.State.CANCELLED):
            self.files.all().delete()

    def move(self, allowed: Sequence[str], state: str, **fields: Any) -> bool:
        """Change its state, if it is in one of those `allowed`. The worker and its maker can both be at it."""
        fields |= {"state": state, "changed": timezone.now()}
        moved = Job.objects.filter(pk=self.pk, state__in=allowed).update(**fields) > 0
        if moved:
            self.__dict__.update(fields)
        return moved

    def _queue(self, allowed: Sequence[str], **fields: Any) -> bool:
        from apps.jobs.tasks import wake_worker  # that module imports this one

        if moved := self.move(allowed, self.State.WAITING, progress=0, note="", attempts=0, **fields):
            transaction.on_commit(lambda: wake_worker(self.queue))
        return moved

    @property
    def path(self) -> str:
        return reverse("job", args=[self.pk])

    def describe(self) -> dict[str, Any]:
        outputs = self.files.filter(is_output=True) if self.state == self.State.DONE else []
        return {
            "id": str(self.pk),
            "url": self.path,
            "state": self.state,
            "progress": self.progress,
            "note": self.note,
            "result": self.result,
            "error": self.error or None,
            "files": [{"name": f.name, "size": f.size, "url": f"{self.path}/files/{f.number}"} for f in outputs],
            "part_bytes": PART_BYTES,
        }


class File(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="files")
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    is_output = models.BooleanField(default=False)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="one_file_of_a_number")]

    def __str__(self) -> str:
        return self.name

    @property
    def part_count(self) -> int:
        return math.ceil(self.size / PART_BYTES)

    def put(self, number: int, data: bytes) -> None:
        """A part may come twice, as when its answer was lost."""
        if number >= self.part_count or len(data) != min(PART_BYTES, self.size - number * PART_BYTES):
            raise InputError(f"Part {number} does not fit {self.size} bytes in parts of {PART_BYTES}.")
        Part.objects.bulk_create([Part(file=self, number=number, data=data)], ignore_conflicts=True)

    def fill(self, path: Path) -> None:
        with path.open("rb") as source:
            for number in range(self.part_count):
                self.put(number, source.read(PART_BYTES))

    def chunks(self) -> Iterator[bytes]:
        for number in range(self.part_count):
            yield bytes(self.parts.get(number=number).data)


class Part(models.Model):
    file = models.ForeignKey(File, models.CASCADE, related_name="parts")
    number = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["file", "number"], name="one_part_of_a_number")]

    def __str__(self) -> str:
        return f"{self.file}, part {self.number}"
