from collections.abc import Iterable

from django.db import connection, models
from django.db.models.functions import Now
from django.dispatch import Signal

from apps.sensors.models import Sensor
from ml.acoustics.frames import US

PIECE_S = 600  # the most that one pending row covers, so that a long import never holds a worker for long

work_added = Signal()  # sent once new pending rows are committed
clock_refused = Signal()  # sent with `sensor_id` and `offset_s` when live frames are refused for their stamps


class Block(models.Model):
    """Frames as their sensor sent them. Blocks are the record: everything else can be computed again."""

    sensor = models.ForeignKey(Sensor, models.PROTECT, related_name="blocks", db_index=False)
    start_us = models.BigIntegerField()
    end_us = models.BigIntegerField()
    shift_us = models.IntegerField(help_text="Added to its stamps for analysis, so that it follows its neighbour.")
    data = models.BinaryField()
    origin = models.BigIntegerField(null=True, help_text="Names the import that brought it.")
    open_since = models.DateTimeField(null=True, db_default=Now(), help_text="When it came, until it is sealed.")
    coarse = models.BooleanField(db_default=False, help_text="It has no frame to thin to 1 s.")

    class Meta:
        indexes = [
            models.Index(fields=["sensor", "end_us", "start_us"], name="block_by_time"),
            models.Index(fields=["sensor", "end_us"], name="block_open", condition=models.Q(open_since__isnull=False)),
            models.Index(
                fields=["sensor", "end_us"], name="block_fine", condition=models.Q(open_since=None, coarse=False)
            ),
            models.Index(fields=["origin"], name="block_by_origin", condition=models.Q(origin__isnull=False)),
        ]

    def __str__(self) -> str:
        return f"block {self.pk}"


class Thinned(models.Model):
    """A span whose frames were thinned, so that they are not taken for new if they come again."""

    MIN_AGE_S = 86_400  # of any frame that is thinned

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="thinned", db_index=False)
    start_us = models.BigIntegerField()
    end_us = models.BigIntegerField()
    origin = models.BigIntegerField(null=True)

    class Meta:
        indexes = [models.Index(fields=["sensor", "end_us"], name="thinned_by_time")]

    def __str__(self) -> str:
        return f"{self.start_us} to {self.end_us}"


class Pending(models.Model):
    """Seconds that await analysis. The row is committed with the frames, so no crash can lose the work."""

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="pending")
    start_s = models.BigIntegerField()
    end_s = models.BigIntegerField()
    failures = models.PositiveSmallIntegerField(db_default=0)
    retry_at = models.DateTimeField(null=True)
    retally = models.BooleanField(db_default=False, help_text="The seconds stand; only what sums them is redone.")

    class Meta:
        indexes = [models.Index(fields=["-end_s"], name="pending_newest_first")]

    def __str__(self) -> str:
        return f"{self.start_s} to {self.end_s}"

    @classmethod
    def mark(cls, sensor_id: int, spans_us: Iterable[tuple[int, int]], retally: bool = False) -> None:
        pieces = cls.pieces(spans_us)
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO ingest_pending (sensor_id, retally, start_s, end_s) "
                "SELECT %s, %s, * FROM unnest(%s::int8[], %s::int8[])",
                [sensor_id, retally, [start for start, _ in pieces], [end for _, end in pieces]],
            )
        cls.announce()

    @classmethod
    def announce(cls) -> None:
        connection.on_commit(lambda: work_added.send(cls), robust=True)

    @staticmethod
    def pieces(spans_us: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        """The bounds, in seconds, of the rows that cover these spans."""
        pieces: dict[int, tuple[int, int]] = {}
        for start_us, end_us in spans_us:
            start_s, end_s = start_us // US, -(-end_us // US)
            for piece in range(start_s // PIECE_S, -(-end_s // PIECE_S)):
                first, last = max(start_s, piece * PIECE_S), min(end_s, (piece + 1) * PIECE_S)
                known = pieces.get(piece, (first, last))
                pieces[piece] = min(first, known[0]), max(last, known[1])
        return list(pieces.values())
