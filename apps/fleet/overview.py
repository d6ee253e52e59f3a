"""What the fleet page shows. It reads what the background worker found, in a fixed number of queries."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Count, F, OuterRef, Q, QuerySet, Subquery, Sum, When

from apps.alerts import words
from apps.alerts.models import Trouble
from apps.ingest.models import Pending
from apps.sensors.models import Sensor

RECENT_S = 3600
TONES = {"silent": "bad", "clock": "bad", "stuck": "bad", "gappy": "warning", "drift": "warning"}
# A sensor stands under its gravest trouble, or else under one of these.
UNHEARD, WORKING, PAUSED = "unheard", "working", "paused"
STANDINGS = [*Trouble.Kind.values, UNHEARD, WORKING, PAUSED]


@dataclass(frozen=True)
class Finding:
    kind: str
    label: str
    tone: str
    reason: str
    advice: str


def ranked(sensors: QuerySet[Sensor]) -> QuerySet[Any]:
    """Those in service, the troubled first, each with its `rank` in `STANDINGS`."""
    order = Case(*(When(kind=kind, then=rank) for rank, kind in enumerate(Trouble.Kind.values)))
    gravest = Trouble.objects.filter(sensor=OuterRef("pk")).annotate(rank=order).order_by("rank").values("rank")[:1]
    rank = Case(
        When(state=Sensor.State.PAUSED, then=STANDINGS.index(PAUSED)),
        When(pk__in=Trouble.objects.values("sensor"), then=Subquery(gravest)),
        When(last_heard=None, then=STANDINGS.index(UNHEARD)),
        default=STANDINGS.index(WORKING),
    )
    return sensors.exclude(state=Sensor.State.RETIRED).annotate(rank=rank).order_by("rank", "slug")


def standings(sensors: QuerySet[Sensor]) -> Counter[str]:
    counts = ranked(sensors).order_by().values_list("rank").annotate(Count("pk"))
    return Counter({STANDINGS[rank]: count for rank, count in counts})


def findings(sensor: Sensor) -> list[Finding]:
    troubles = sorted(sensor.troubles.all(), key=lambda trouble: STANDINGS.index(trouble.kind))
    return [
        Finding(
            each.kind,
            each.get_kind_display(),
            TONES[each.kind],
            words.reason(each.kind, each.facts, sensor.site.zone),
            words.advice(each.kind, each.facts),
        )
        for each in troubles
        if sensor.state == Sensor.State.ACTIVE
    ]


def backlog(sensors: QuerySet[Sensor], now_s: int) -> dict[str, int]:
    """The seconds of frames that await analysis: all, those that are recent, and those whose analysis failed."""
    length = F("end_s") - F("start_s")
    return Pending.objects.filter(sensor__in=sensors).aggregate(
        all_s=Sum(length, default=0),
        late_s=Sum(length, filter=Q(end_s__range=(now_s - RECENT_S, now_s - 60), failures=0, retally=False), default=0),
        failed_s=Sum(length, filter=Q(failures__gt=0), default=0),
        sensors=Count("sensor", distinct=True),
    )
