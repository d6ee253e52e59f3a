"""`GET /metrics`, for Prometheus. It describes the whole installation, and names no site, sensor or user."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

import orjson
from django.conf import settings
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from apps.fleet import disk, overview
from apps.jobs.models import Job
from apps.sensors import tokens
from apps.sensors.limits import shared_redis
from apps.sensors.models import Sensor
from tierce.counting import BUCKETS_S, COUNTS, REPORT_S, SOCKETS, counts
from tierce.health import workers

KINDS = {
    "request": ("HTTP requests", "route", "status"),
    "task": ("Workers' tasks", "task", "state"),
}


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    if not constant_time_compare(tokens.bearer(request.headers.get("Authorization", "")), settings.METRICS_TOKEN):
        detail = "Send TIERCE_METRICS_TOKEN as `Authorization: Bearer TOKEN`."
        return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
    (registry := CollectorRegistry()).register(Installation())
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return HttpResponse(encode(registry), content_type)


class Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        counts.report()
        yield from _counted()
        yield GaugeMetricFamily("tierce_websockets", "Open WebSockets", _sockets())
        yield _gauge("worker_up", "Whether a worker answers for the queue", "queue", workers())
        standings = dict.fromkeys(overview.STANDINGS, 0) | overview.standings(Sensor.objects.all())
        yield _gauge("sensors", "Sensors in service", "standing", standings)
        waiting = overview.backlog(Sensor.objects.all(), int(time.time()))
        parts = {part: waiting[f"{part}_s"] for part in ("all", "late", "failed")}
        yield _gauge("backlog_seconds", "Sensor-seconds that await analysis", "part", parts)
        jobs = dict.fromkeys(Job.State.values, 0) | dict(Job.objects.values_list("state").annotate(Count("pk")))
        yield _gauge("jobs", "Uploads, exports and other jobs", "state", jobs)
        if room := disk.outlook():
            yield GaugeMetricFamily("tierce_database_bytes", "The database's size", room.database_bytes)
            if room.free_bytes is not None:
                yield GaugeMetricFamily("tierce_database_free_bytes", "The room that it has left", room.free_bytes)


def _gauge(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"tierce_{name}", text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def _counted() -> Iterator[Metric]:
    found: defaultdict[str, defaultdict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for key, count in sorted(_hash(COUNTS).items()):
        kind, name, part = orjson.loads(key)
        found[kind][name][part] = float(count)
    bounds = [*map(str, map(float, BUCKETS_S)), "+Inf"]
    for kind, (text, *labels) in KINDS.items():
        counter = CounterMetricFamily(f"tierce_{kind}s", text, labels=labels)
        for name, outcomes in found[kind].items():
            for outcome, number in outcomes.items():
                counter.add_metric([name, outcome], number)
        histogram = HistogramMetricFamily(f"tierce_{kind}_seconds", f"{text}, by duration", labels=labels[:1])
        for name, parts in found[f"{kind}:time"].items():
            within = accumulate(parts.get(str(bucket), 0) for bucket in range(len(bounds)))
            histogram.add_metric([name], list(zip(bounds, within, strict=True)), parts["sum"])
        yield from (counter, histogram)


def _sockets() -> float:
    total = 0.0
    for process, report in _hash(SOCKETS).items():
        count, time_s = map(float, report.split())
        if time.time() - time_s < 8 * REPORT_S:
            total += count
        else:  # it has none, or has died
            shared_redis().hdel(SOCKETS, process)
    return total


def _hash(key: str) -> Any:
    return shared_redis().hgetall(key)
