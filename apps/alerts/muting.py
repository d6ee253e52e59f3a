"""The periods that raise no alert: those that staff excluded, and those that came from a file."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import connection

from apps.ingest.reading import TOUCHING
from apps.soundscape.stored import Period, exclusions
from ml.acoustics.frames import US

Spans = defaultdict[int, list[tuple[float, float]]]  # in seconds, by sensor


def excluded_spans(keys: Sequence[int], since_s: int) -> Spans:
    spans: Spans = defaultdict(list)
    for key, start_s, end_s in exclusions(keys):
        if end_s > since_s:
            spans[key].append((start_s, end_s))
    return spans


def imported_spans(periods: Sequence[Period]) -> Spans:
    spans: Spans = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT span.sensor_id, found.* FROM unnest(%s::int[], %s::int8[], %s::int8[])
                AS span (sensor_id, start_us, end_us),
                LATERAL (SELECT start_us, end_us FROM ingest_block block
                         WHERE {TOUCHING} AND origin IS NOT NULL OFFSET 0) found""",
            [[period[field] * scale for period in periods] for field, scale in enumerate((1, US, US))],
        )
        for key, start_us, end_us in cursor.fetchall():
            spans[key].append((start_us // US, end_us / US))
    return spans
