"""Reading history: 200 sensors with a year of rollups and a week of minutes, and the same with a tenth of that.

One sensor's year is rolled up from an analysed day of the demo town, and the others get copies of its rows.
"""

import random
import time
from collections.abc import Callable
from functools import partial
from zoneinfo import ZoneInfo

import httpx
import numpy as np
from tqdm import tqdm

from ml.indicators.clock import day_around

SITES = {"a-tenth": (200, 36, 0.7), "a-year": (200, 365, 7)}  # sensors, days of rollups, days of minutes
END_S = int(time.time()) // 900 * 900 - 3600
REQUESTS = 20
ZONE = ZoneInfo("Europe/Paris")


def prepare(sensors: int | None = None) -> None:
    """Django must be set up."""
    from django.db import connection

    day = analysed_day()
    for slug, (count, days, minute_days) in SITES.items():
        seed(slug, sensors or count, END_S - days * 86_400, END_S - int(minute_days * 1440) * 60, day)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE soundscape_rollup, soundscape_minute")
        cursor.execute("CHECKPOINT")


def measure(url: str, requests: int = REQUESTS, pause_s: float = 0) -> dict[str, dict[str, list[float]]]:
    """The milliseconds that each answer took, by question and site."""
    from apps.sensors.stamps import iso

    rng, took_ms = random.Random(0), {}  # type: ignore[var-annotated]
    with httpx.Client(base_url=f"{url}/api/v1/", trust_env=False, timeout=120) as client:
        for _ in range(requests):
            for slug, (_, days, minute_days) in SITES.items():
                first_s, sensor = END_S - days * 86_400, f"sensors/{slug}-0"
                whole = {"start": iso(first_s), "end": iso(END_S)}
                # The end is any second of the days that have minutes; an older bound could read none.
                ends_s = END_S - rng.randrange(int(minute_days * 86_400))
                some = {"start": iso(rng.randrange(first_s, ends_s)), "end": iso(ends_s)}
                bounds_s = sorted(rng.sample(range(first_s + 86_400, END_S, 86_400), 2))
                whole_days = {
                    name: iso(day_around(ZONE, time_s)[0]) for name, time_s in zip(whole, bounds_s, strict=True)
                }
                questions = {
                    "The latest map": (f"sites/{slug}/columns", {}),
                    "The latest map as GeoJSON": (f"sites/{slug}/sensors.geojson", {}),
                    "The map of any whole days": (f"sites/{slug}/columns", whole_days),
                    "The map of any period": (f"sites/{slug}/columns", some),
                    "The map of any period as GeoJSON": (f"sites/{slug}/sensors.geojson", some),
                    "The map of any period's nights": (f"sites/{slug}/columns", some | {"period": "night"}),
                    "One sensor's summary of it all": (f"{sensor}/summary", whole),
                    "Its history of any period": (f"{sensor}/history", some),
                    "Its history of the last day": (f"{sensor}/history", {}),
                    "Its calendar": (f"{sensor}/history", whole | {"step": "day"}),
                    "Its hours by weekday": (f"{sensor}/week", whole),
                    "Its spectrum": (f"{sensor}/spectrum", some),
                    "Its usual day": (f"{sensor}/usual", {}),
                }
                for name, (path, query) in questions.items():
                    took_ms.setdefault(name, {}).setdefault(slug, []).append(
                        _timed(partial(client.get, path, params=query))
                    )
                    time.sleep(pause_s)
    return took_ms


def table(took_ms: dict[str, dict[str, list[float]]]) -> str:
    lines = ["| Answer, ms | A tenth: median | p95 | A year: median | p95 |", "|---|--:|--:|--:|--:|"]
    for name, by_site in took_ms.items():
        figures = [f"{figure:.0f}" for slug in SITES for figure in np.percentile(by_site[slug], [50, 95])]
        lines.append(f"| {name} | {' | '.join(figures)} |")
    return "\n".join(lines)


def _timed(ask: Callable[[], httpx.Response]) -> float:
    began = time.perf_counter()
    ask().raise_for_status()
    return 1000 * (time.perf_counter() - began)


def analysed_day() -> np.ndarray:
    """Five minutes of each hour, repeated through it."""
    from apps.demo.sounds import frames
    from ml.acoustics.grid import Window
    from ml.indicators.seconds import analyse
    from ml.presence.model import current_model

    hours = [Window([frames(4, start_s, start_s + 300)], start_s, start_s + 300) for start_s in range(0, 86_400, 3600)]
    return np.concatenate([np.tile(seconds, 12) for seconds in analyse(hours, current_model())])


def seed(slug: str, count: int, first_s: int, minutes_from_s: int, day: np.ndarray) -> None:
    from django.contrib.gis.geos import Point
    from django.db import connection

    from apps.sensors.models import Placement, Sensor, Site
    from apps.soundscape import codec, recording, rolling, stored
    from apps.soundscape.models import Latest
    from ml.indicators.calendar import QUARTER
    from ml.indicators.tally import Tallies

    site, rng = (
        Site.objects.create(slug=slug, name=slug, timezone=ZONE.key, public=True),
        np.random.default_rng(0),
    )
    sensors = Sensor.objects.bulk_create(Sensor(site=site, slug=f"{slug}-{number}") for number in range(count))
    Placement.objects.bulk_create(
        Placement(sensor=s, position=Point(*rng.normal((-3.36, 47.75), 0.01))) for s in sensors
    )
    key = sensors[0].pk
    times = dict.fromkeys(("end_s", "newest_s", "stale_at_s", "rolled_s"), END_S)
    latest = Latest(sensor_id=key, timezone=site.timezone, periods=site.periods, **times)
    spectrum = np.zeros(codec.SPECTRUM)
    for start_s in tqdm(range(first_s, END_S, 86_400), f"Seeding {slug}", unit="day", leave=False, disable=None):
        seconds = np.roll(day, -(start_s % 86_400))
        seconds["time_s"] = start_s + np.arange(86_400)
        gains = (rng.normal(0, 200, 96).repeat(900) + rng.normal(0, 50, 86_400)).astype(np.int16)
        for name in ("la", "lz", "lc", "lamax"):
            seconds[name] += gains
        bounds = np.arange(0, 86_401, 900)
        spectra = np.tile(spectrum, (96, 1, 1, 1))
        spectra[:, 0, 0, 13:42], spectra[:, 0, 1, 13:42] = rng.uniform(1e6, 1e9, (96, 29)), 900
        keys = [(key, QUARTER, start_s + offset_s) for offset_s in bounds[:-1].tolist()]
        rolling.write(keys, Tallies.of(seconds, bounds[:-1], bounds[1:]), spectra.reshape(96, -1))
        kept = seconds[seconds["time_s"] >= minutes_from_s]
        recording.write_minutes(stored.Seconds(kept, (key << stored.SENSOR_SHIFT) + kept["time_s"]))
    rolling.add_up({key: latest}, [(key, start_s, start_s + 900) for start_s in range(first_s, END_S, 3600)])
    recording.write_latest([latest])
    # The copies have quarters only where they have minutes, which keeps the database to a few gigabytes.
    copied = {
        "latest": ((*recording.STATE, *stored.TALLY), "true"),
        "rollup": (("unit", "start_s", *rolling.COLUMNS), f"(unit <> '{QUARTER}' OR start_s >= {minutes_from_s})"),
        "minute": (("start_s", "heard", "seconds"), "true"),
    }
    with connection.cursor() as cursor:
        cursor.execute("SET synchronous_commit = off")
        for sensor in tqdm(sensors[1:], f"Copying {slug}", unit="sensor", leave=False, disable=None):
            for name, (columns, condition) in copied.items():
                cursor.execute(
                    f"INSERT INTO soundscape_{name} (sensor_id, {', '.join(columns)}) SELECT %s, {', '.join(columns)} "
                    f"FROM soundscape_{name} WHERE sensor_id = %s AND {condition}",
                    [sensor.pk, key],
                )
        cursor.execute("RESET synchronous_commit")
