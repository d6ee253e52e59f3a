"""Rules about sound. Each sensor's new whole minutes are read once, for all of its site's rules together."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from django.db.models import Min

from apps.alerts.models import Ceiling, Episode, Patrol, Rule, Watch
from apps.alerts.muting import excluded_spans, imported_spans
from apps.ingest.models import Pending
from apps.ingest.reading import AHEAD_S
from apps.sensors.models import Sensor, Site
from apps.soundscape import history, named, patterns, stored
from ml.health import episodes
from ml.health.episodes import Course

MAX_LATE_S = 7200  # older frames are history, and raise nothing
LOOK_BACK = 15  # the least number of minutes before it that a new rule takes in
ROUND_S, ROUND_SENSORS = 3600, 200  # that are read at once
CEILING_S, ROUND_CEILINGS = 12 * 3600, 100


@dataclass
class _Following:
    rule: Rule
    course: Course
    episode: Episode | None
    source: named.Named | None


def follow_noise(site: Site, rules: Sequence[Rule], now_s: int) -> None:
    """The caller holds the rules' locks, in a transaction."""
    ready_s, mute_s = _readiness(site, now_s)
    ceilings = _ceilings([rule for rule in rules if rule.kind == Rule.Kind.UNUSUAL], ready_s, now_s)
    due: dict[int, list[_Following]] = defaultdict(list)
    changed: list[Episode] = []
    sources = named.of_sites([site.pk]) if any(rule.source.startswith(named.PREFIX) for rule in rules) else {}
    for rule in rules:
        going = {episode.sensor_id: episode for episode in rule.episodes.filter(ending="", trouble="")}
        for key, course in _courses(rule, going, now_s).items():
            episode = going.pop(key, None)
            known = rule.kind != Rule.Kind.UNUSUAL or key in ceilings
            if known and course.through_s < ready_s.get(key, 0):
                due[key].append(_Following(rule, course, episode, sources.get(rule.source)))
            elif episode and now_s > mute_s.get(key, 0) + 60 * rule.calm_minutes:
                episode.ending = Episode.Ending.NO_DATA
                changed.append(episode)
        for episode in going.values():
            episode.ending = Episode.Ending.UNWATCHED
            changed.append(episode)
    keys = list(due)
    schedules = {rule.pk: cache(rule.schedule.holds) for rule in rules}
    for first in range(0, len(keys), ROUND_SENSORS):
        starts_s = {key: min(each.course.through_s for each in due[key]) for key in keys[first : first + ROUND_SENSORS]}
        periods = [(key, start_s, min(ready_s[key], start_s + ROUND_S)) for key, start_s in starts_s.items()]
        excluded, imported = excluded_spans(list(starts_s), now_s - 86_400), imported_spans(periods)
        for (key, _, end_s), seconds in zip(periods, history.read_seconds(periods), strict=True):
            for start_s, stop_s in excluded[key] + imported[key]:
                seconds = seconds[(seconds["time_s"] < start_s) | (seconds["time_s"] >= stop_s)]
            for each in due[key]:
                for span in excluded[key]:
                    each.course.forget(*span)
                if each.course.through_s < end_s:
                    doses = _doses(each, key, seconds, end_s, schedules[each.rule.pk], ceilings.get(key))
                    changed += _advance(each, key, doses)
    _save(due, changed)


def _readiness(site: Site, now_s: int) -> tuple[dict[int, int], dict[int, int]]:
    """For each sensor that sends live: up to when its minutes are analysed, and when it counts as having stopped."""
    # Analysis takes the newest frames first, so what still waits may lie before what is done.
    waiting = Pending.objects.filter(sensor__site=site, end_s__gt=now_s - MAX_LATE_S, failures=0, retally=False)
    waiting_s = dict(waiting.values_list("sensor").annotate(Min("start_s")))
    live = site.sensors.filter(last_heard__isnull=False, latest__isnull=False).order_by()
    ready_s, mute_s = {}, {}
    for key, heard, end_s, stale_s in live.values_list("pk", "last_heard", "latest__end_s", "latest__stale_at_s"):
        assert heard
        heard_s = int(heard.timestamp())
        ready_s[key] = min(end_s, heard_s + AHEAD_S, waiting_s.get(key, end_s)) // 60 * 60
        mute_s[key] = heard_s + stale_s - end_s if key in waiting_s else stale_s
    # After an outage of the server, sensors get the time to come back.
    awake_s = Patrol.awake_since_s(now_s)
    return ready_s, {key: max(time_s, awake_s) for key, time_s in mute_s.items()}


def _courses(rule: Rule, going: dict[int, Episode], now_s: int) -> dict[int, Course]:
    kept = {row[0]: row[1:] for row in rule.watches.values_list("sensor", "through_s", "last_s", "doses")}
    look_back_s = 60 * max(rule.trigger.window, LOOK_BACK)
    earliest_s = max(int(rule.since.timestamp()) - look_back_s, now_s - MAX_LATE_S) // 60 * 60
    courses = {}
    for key in rule.watched().order_by().values_list("pk", flat=True) if rule.kind != Rule.Kind.TROUBLE else ():
        through_s, last_s, doses = kept.get(key, (0, 0, b""))
        began_s = going[key].start_s if key in going else None
        courses[key] = Course(through_s, np.frombuffer(doses, "<f4").tolist(), began_s, last_s)
        courses[key].skip_to(earliest_s)
    return courses


def _ceilings(rules: Sequence[Rule], ready_s: dict[int, int], now_s: int) -> dict[int, Ceiling]:
    """Renews a few in each round. A sensor that has none yet waits, and is then judged from where it stood."""
    keys = {key for rule in rules for key in rule.watched().values_list("pk", flat=True)}
    keys = {key for key in keys if ready_s.get(key, 0) > now_s - MAX_LATE_S}
    found = Ceiling.objects.in_bulk(keys)
    old = sorted(keys, key=lambda key: found[key].renew_s if key in found else 0)[:ROUND_CEILINGS]
    for sensor in Sensor.objects.select_related("site").filter(
        pk__in=[key for key in old if key not in found or found[key].renew_s <= now_s]
    ):
        usual = patterns.usual(sensor, now_s - MAX_LATE_S - 3600, now_s + CEILING_S + 3600)
        found[sensor.pk] = Ceiling(
            sensor=sensor,
            bounds_s=[*usual["start_s"].tolist(), int(usual["end_s"][-1])],
            levels_db=[None if np.isnan(level) else level for level in usual["high_db"].tolist()],
            renew_s=now_s + CEILING_S,
        )
        found[sensor.pk].save()
    return {key: ceiling for key, ceiling in found.items() if now_s < ceiling.bounds_s[-1]}


def _doses(
    each: _Following, key: int, seconds: np.ndarray, end_s: int, applies: Callable[[int], bool], ceiling: Ceiling | None
) -> np.ndarray:
    rule, start_s = each.rule, each.course.through_s
    seconds = seconds[seconds["time_s"].searchsorted(start_s) :]
    if rule.kind == Rule.Kind.SOURCE and rule.source.startswith(named.PREFIX):
        own_db = each.source.levels_db(key, start_s, end_s) if each.source else np.full(end_s - start_s, np.nan)
        doses = own_db[seconds["time_s"] - start_s] > (rule.limit_db or 0)
    elif rule.kind == Rule.Kind.SOURCE:
        doses = episodes.heard(seconds, rule.source, rule.limit_db)
    elif rule.kind == Rule.Kind.UNUSUAL:
        assert ceiling
        levels_db = np.array([None, *ceiling.levels_db, None], float)
        hours = np.searchsorted(ceiling.bounds_s, seconds["time_s"], "right")
        doses = episodes.over(seconds, levels_db[hours] + rule.margin_db)
    else:
        assert rule.limit_db is not None
        doses = (episodes.energy if rule.kind == Rule.Kind.AVERAGE else episodes.over)(seconds, rule.limit_db)
    return episodes.by_minute(seconds["time_s"], doses, start_s, end_s) * list(map(applies, range(start_s, end_s, 60)))


def _advance(each: _Following, key: int, doses: np.ndarray) -> list[Episode]:
    rule, episode = each.rule, each.episode
    touched = [episode] if episode else []
    for start_s, end_s in each.course.follow(doses, rule.trigger):
        if end_s is None:
            facts = {name: getattr(rule, name) for name in ("kind", "source", "limit_db", "margin_db", "minutes")}
            if each.source:
                facts["source_name"] = each.source.name
            touched.append(Episode(rule=rule, sensor_id=key, start_s=start_s, facts=facts))
        else:
            touched[-1].last_s, touched[-1].ending = end_s, Episode.Ending.CALM
    if each.course.began_s is not None:
        touched[-1].last_s = each.course.last_s
    return touched


def _save(due: dict[int, list[_Following]], changed: list[Episode]) -> None:
    rows = [
        (each.rule.pk, key, each.course.through_s, each.course.last_s, np.array(each.course.doses, "<f4").tobytes())
        for key, own in due.items()
        for each in own
    ]
    stored.upsert(Watch._meta.db_table, ("rule_id", "sensor_id"), ("through_s", "last_s", "doses"), rows)
    Episode.save_all(changed)
