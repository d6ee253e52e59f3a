"""Named sources over time: how their seconds are kept, and their figures for any periods."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import zstandard
from django.db import connection

from apps.discovery.models import Source
from apps.sensors.models import Site
from apps.soundscape import stored
from apps.soundscape.stored import Period
from ml.acoustics.bands import to_db, to_energy
from ml.indicators.clock import QUARTER_S, When, weekday_and_hour, zone_offsets

GAP, UNHEARD = 0, 1  # any other byte is a level, in half decibels


def encode(levels_db: np.ndarray, measured: np.ndarray) -> np.ndarray:
    codes = np.where(np.isnan(levels_db), UNHEARD, (2 * levels_db).round().clip(UNHEARD + 1, 255))
    return np.where(measured, codes, GAP).astype(np.uint8)


def pack(codes: np.ndarray) -> bytes:
    return zstandard.compress(codes.tobytes())


@lru_cache(maxsize=64)
def unpack(seconds: bytes) -> np.ndarray:
    return np.frombuffer(zstandard.decompress(seconds), np.uint8)


def sums(codes: np.ndarray) -> tuple[int, int, float]:
    """The seconds that were measured, those in which it was heard, and its energy."""
    heard = codes[codes > UNHEARD]
    return int(np.count_nonzero(codes)), len(heard), float(to_energy(heard / 2).sum())


def figures(source: Source, periods: Sequence[Period], when: When = When()) -> dict[str, np.ndarray]:
    """For each period, the share of the time in which it is heard and its level while it is; NaN for none."""
    excluded, totals = stored.exclusions({period[0] for period in periods}), np.zeros((len(periods), 3))
    with connection.cursor() as cursor:
        # Whole quarters add up here. Those that a bound or an exclusion cuts come one by one, with their seconds.
        cursor.execute(
            f"""SELECT period.number - 1, found.* FROM unnest(%s::int[], %s::int8[], %s::int8[])
                WITH ORDINALITY AS period (sensor_id, start_s, end_s, number), LATERAL (
                    SELECT CASE WHEN cut THEN start_s END, CASE WHEN cut THEN seconds END,
                           sum(covered_s), sum(heard_s), sum(energy)
                    FROM (SELECT *, start_s < period.start_s OR start_s + {QUARTER_S} > period.end_s OR EXISTS (
                              SELECT FROM unnest(%s::int[], %s::int8[], %s::int8[]) AS out (sensor_id, first_s, last_s)
                              WHERE out.sensor_id = period.sensor_id
                              AND first_s < trace.start_s + {QUARTER_S} AND last_s > trace.start_s) AS cut
                          FROM discovery_trace trace WHERE source_id = %s AND sensor_id = period.sensor_id
                          AND start_s > period.start_s - {QUARTER_S} AND start_s < period.end_s
                          AND start_s <> ALL(%s::int8[])) own
                    GROUP BY 1, 2) found""",
            [
                *(stored.array(span[field] for span in spans) for spans in (periods, excluded) for field in range(3)),
                source.pk,
                stored.array(_unwanted(source, source.site, when)),
            ],
        )
        for row, quarter_s, seconds, *added in cursor:
            if quarter_s is not None:
                (key, start_s, end_s), codes = periods[row], unpack(bytes(seconds)).copy()
                for first_s, last_s in (span[1:] for span in excluded if span[0] == key):
                    codes[max(first_s - quarter_s, 0) : max(last_s - quarter_s, 0)] = GAP
                added = list(sums(codes[max(start_s - quarter_s, 0) : end_s - quarter_s]))
            totals[row] += added
    covered_s, heard_s, energy = totals.T
    with np.errstate(invalid="ignore"):
        return {"presence": (heard_s / covered_s).round(4), "laeq_db": to_db(energy / heard_s).round(1)}


def _unwanted(source: Source, site: Site, when: When) -> list[int]:
    """The quarters that are not in those parts of the week."""
    if when == When():
        return []
    quarters_s = np.array(source.traces.values_list("start_s", flat=True).distinct(), np.int64)
    return quarters_s[~when.mask(site.day_periods)[weekday_and_hour(quarters_s, zone_offsets(site.zone))]].tolist()
