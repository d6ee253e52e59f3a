from django.db import connection, models
from django.dispatch import Signal

from apps.sensors.models import Sensor
from ml.acoustics.frames import US

PIECE_S = 600  # the most that one pending row covers, so that a long import never holds a worker for long

work_added = Signal()  # sent once new pending rows are committed


class Block(models.Model):
    """Frames as their sensor sent them. Blocks are the record: everything else can be computed again."""

    sensor = models.ForeignKey(Sensor, models.PROTECT, related_name="blocks", db_index=False)
    start_us = models.BigIntegerField()
    end_us = models.BigIntegerField()
    shift_us = models.IntegerField(help_text="Added to its stamps for analysis, so that it follows its neighbour.")
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["sensor", "end_us", "start_us"], name="block_by_time")]

    def __str__(self) -> str:
        return f"block {self.pk}"


class Pending(models.Model):
    """Seconds that await analysis. The row is committed with the frames, so no crash can lose the work."""

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="pending")
    start_s = models.BigIntegerField()
    end_s = models.BigIntegerField()
    failures = models.PositiveSmallIntegerField(db_default=0)
    retry_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["-end_s"], name="pending_newest_first")]

    def __str__(self) -> str:
        return f"{self.start_s} to {self.end_s}"

    @classmethod
    def mark(cls, sensor_id: int, spans_us: list[tuple[int, int]]) -> None:
        pieces: dict[int, tuple[int, int]] = {}
        for start_us, end_us in spans_us:
            start_s, end_s = start_us // US, -(-end_us // US)
            for piece in range(start_s // PIECE_S, -(-end_s // PIECE_S)):
                first, last = max(start_s, piece * PIECE_S), min(end_s, (piece + 1) * PIECE_S)
                known = pieces.get(piece, (first, last))
                pieces[piece] = min(first, known[0]), max(last, known[1])
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO ingest_pending (sensor_id, start_s, end_s) "
                "SELECT %s, * FROM unnest(%s::int8[], %s::int8[])",
                [sensor_id, [start for start, _ in pieces.values()], [end for _, end in pieces.values()]],
            )
        connection.on_commit(lambda: work_added.send(cls), robust=True)
