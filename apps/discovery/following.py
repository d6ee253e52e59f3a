"""Named sources are looked for in their site's frames, apart from live analysis. A site that has none costs nothing."""

import time
from collections.abc import Iterator

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.discovery import traces
from apps.discovery.material import neighbours, read_seconds, stamps
from apps.discovery.models import Source, Trace
from apps.jobs.running import Work
from apps.sensors.models import Sensor
from apps.soundscape import stored
from ml.indicators.clock import QUARTER_S

BACK_S = 7 * 86_400  # from a sensor's newest second
BACKLOG_SENSORS, BACKLOG_S = 20, 5  # the most that a round gives to what is not live
UNSETTLED_S = 2  # the newest seconds may still gain frames


def follow_round() -> None:
    sensors = _followed().filter(site__in=Source.objects.values("site"))
    for sensor in sensors.filter(latest__end_s__gt=time.time() - 2 * QUARTER_S):
        list(follow(sensor, sensor.latest.end_s - 2 * QUARTER_S))
    deadline = time.monotonic() + BACKLOG_S
    for sensor in sensors.order_by("?")[:BACKLOG_SENSORS]:
        for _done in follow(sensor, sensor.latest.end_s - BACK_S):
            if time.monotonic() > deadline:
                return


def catch_up(work: Work) -> None:
    """For a new source: the week that it was found in, at its sensor and the neighbours. The rounds do the others."""
    asked = work.job.arguments
    sensors = list(_followed().filter(pk=asked["sensor"]))
    sensors += neighbours(sensors[0], _followed()) if sensors else []
    for number, sensor in enumerate(sensors):
        note = _("Looking for it at %(sensor)s…") % {"sensor": sensor}
        for done in follow(sensor, asked["start_s"], asked["end_s"]):
            work.progress((number + done) / len(sensors), note)


def follow(sensor: Sensor, start_s: int, end_s: int | None = None) -> Iterator[float]:
    """Bring a period's traces up to date, the newest first. Yields the share that is done after each quarter."""
    newest_s = sensor.latest.end_s
    wanted = stamps(sensor.pk, start_s, end_s or newest_s, QUARTER_S)
    wanted = {first_s: -stamp if first_s + QUARTER_S > newest_s else stamp for first_s, stamp in wanted.items()}
    made = set(sensor.traces.filter(start_s__in=list(wanted)).values_list("source", "start_s", "stamp"))
    keys = list(Source.objects.filter(site=sensor.site_id).values_list("pk", flat=True))
    due = {first_s: [key for key in keys if (key, first_s, stamp) not in made] for first_s, stamp in wanted.items()}
    quarters_s = sorted(filter(due.get, due), reverse=True)
    for number, first_s in enumerate(quarters_s, 1):
        _trace(sensor, due[first_s], first_s, wanted[first_s])
        yield number / len(quarters_s)


def hold(sources: QuerySet[Source]) -> list[Source]:
    """Until the transaction ends, so that frames are not traced while they are being taken back."""
    return list(sources.select_for_update(no_key=True))


def _followed() -> QuerySet[Sensor]:
    return Sensor.objects.filter(latest__isnull=False).select_related("latest")


@transaction.atomic
def _trace(sensor: Sensor, keys: list[int], start_s: int, stamp: int) -> None:
    """An unfinished quarter only gains its new seconds. It is done again whole when it is over."""
    sources, rows = hold(Source.objects.filter(pk__in=keys)), []
    begun = dict(sensor.traces.filter(start_s=start_s).values_list("source", "seconds")) if stamp < 0 else {}
    codes = np.zeros((len(sources), QUARTER_S), np.uint8)
    for own, source in zip(codes, sources, strict=True):
        if source.pk in begun:
            own[:] = traces.unpack(bytes(begun[source.pk]))
    first = max(int(np.flatnonzero(codes.all(axis=0)).max(initial=0)) - UNSETTLED_S, 0)
    energy = read_seconds(sensor.pk, start_s + first, start_s + QUARTER_S)
    for own, source in zip(codes, sources, strict=True):
        own[first:] = traces.encode(source.heard_db(energy), np.isfinite(energy).any(axis=1))
        rows.append((source.pk, sensor.pk, start_s, stamp, *traces.sums(own), traces.pack(own)))
    values = ("stamp", "covered_s", "heard_s", "energy", "seconds")
    stored.upsert(Trace._meta.db_table, ("source_id", "sensor_id", "start_s"), values, rows)
