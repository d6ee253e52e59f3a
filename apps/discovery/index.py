"""The fingerprints of a sensor's hours, and the search through them."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np
from django.db.models import Max, Min
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.discovery.material import read_fine, stamps
from apps.discovery.models import Fingerprint
from apps.ingest.reading import newest_end_s
from apps.jobs.running import Work
from apps.sensors.models import Sensor
from apps.soundscape import stored
from ml.discovery.fingerprints import AROUND_S, RATE, Query, fingerprint
from ml.discovery.search import search
from ml.errors import InputError

HOUR_S = 3600
MIN_LENGTH_S, MAX_LENGTH_S = 1, 10  # of a sound. Each fingerprint runs that far into the next hour
MONTH_S = 31 * 86_400
KEPT = timedelta(days=31)


def month_around(sensor: Sensor, time_s: int) -> tuple[int, int]:
    """What a search covers. It reaches further back where the sensor's data ends sooner."""
    end_s = -(-min(time_s + MONTH_S // 2, max(newest_end_s(sensor.pk) or 0, time_s + 1)) // HOUR_S) * HOUR_S
    return end_s - MONTH_S, end_s


def missing(sensor_id: int, start_s: int, end_s: int) -> dict[int, int]:
    """The stamp of each hour whose fingerprint is absent or out of date."""
    made = Fingerprint.objects.filter(sensor=sensor_id, start_s__gte=start_s, start_s__lt=end_s)
    wanted = stamps(sensor_id, start_s, end_s, HOUR_S, fine=True)
    return dict(wanted.items() - set(made.values_list("start_s", "stamp")))


def build(keys: list[int], start_s: int, end_s: int, progress: Callable[[float], None]) -> int:
    hours = [(key, *hour) for key in keys for hour in sorted(missing(key, start_s, end_s).items(), reverse=True)]
    for number, (key, hour_s, stamp) in enumerate(hours):
        progress(number / len(hours))
        (energy,) = read_fine(key, [hour_s * RATE], (HOUR_S + MAX_LENGTH_S) * RATE)
        row = (key, hour_s, stamp, timezone.now(), fingerprint(energy))
        stored.upsert(Fingerprint._meta.db_table, ("sensor_id", "start_s"), ("stamp", "made_at", "peaks"), [row])
    return len(hours)


def build_job(work: Work) -> dict[str, int]:
    asked = work.job.arguments
    note = _("Taking fingerprints…")
    return {"hours": build(asked["sensors"], asked["start_s"], asked["end_s"], lambda done: work.progress(done, note))}


def clear() -> None:
    """Fingerprints tell of less than a second, so they go once their frames are thinned. Old ones only take room."""
    Fingerprint.objects.filter(made_at__lt=timezone.now() - KEPT).delete()
    for key, first_s, last_s in Fingerprint.objects.values_list("sensor").annotate(Min("start_s"), Max("start_s")):
        current = stamps(key, first_s, last_s + HOUR_S, HOUR_S, fine=True)
        own = Fingerprint.objects.filter(sensor=key, start_s__range=(first_s, last_s))
        own.exclude(start_s__in=list(current)).delete()


def read_query(sensor: Sensor, start_s: int, end_s: int) -> Query:
    if not MIN_LENGTH_S <= end_s - start_s <= MAX_LENGTH_S:
        raise InputError(
            _("Select from %(least)s to %(most)s seconds.") % {"least": MIN_LENGTH_S, "most": MAX_LENGTH_S}
        )
    (energy,) = read_fine(sensor.pk, [(start_s - AROUND_S) * RATE], (end_s - start_s + 2 * AROUND_S) * RATE)
    if np.isnan(energy[AROUND_S * RATE : -AROUND_S * RATE]).all(axis=1).mean() > 0.25:
        raise InputError(_("A search needs third octaves in frames of 250 ms or less, and these seconds lack them."))
    return Query.of(energy)


def find(query: Query, sensor: Sensor, start_s: int, end_s: int, skip_s: list[tuple[int, int]]) -> dict[str, Any]:
    """Candidates are judged on their frames as they are now, so a fingerprint that is out of date invents nothing."""
    skip_s = skip_s + [span[1:] for span in stored.exclusions([sensor.pk])]
    hours = sensor.fingerprints.filter(start_s__gte=start_s, start_s__lt=end_s).values_list("start_s", "peaks")
    found, more = search(
        query,
        ((hour_s * RATE, HOUR_S * RATE, peaks) for hour_s, peaks in hours),
        lambda frames: read_fine(sensor.pk, [frame - AROUND_S * RATE for frame in frames], len(query.energy)),
        lambda frame: not any(first * RATE - query.frames < frame < end * RATE for first, end in skip_s),
    )
    listed = [{"start_s": each.frame / RATE, "laeq_db": round(each.laeq_db, 1)} for each in found]
    return {"occurrences": listed, "more": more, "hours_to_index": len(missing(sensor.pk, start_s, end_s))}
