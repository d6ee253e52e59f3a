"""One round of the rules. Progress, episodes and messages commit together, so a crash loses and repeats nothing."""

import logging

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q, QuerySet

from apps.alerts.models import Episode, Patrol, Rule, Trouble
from apps.alerts.muting import excluded_spans
from apps.alerts.noise import follow_noise
from apps.alerts.outbox import tell
from apps.sensors.models import Site

logger = logging.getLogger(__name__)


def check(sites: QuerySet[Site], now_s: int) -> None:
    unfinished = Episode.objects.filter(told_end=False).values("rule")
    due = Rule.objects.filter(Q(enabled=True) | Q(pk__in=unfinished))
    for site in sites.filter(pk__in=due.values("site")):
        try:
            with transaction.atomic():
                rules = list(due.filter(site=site).select_for_update(no_key=True, skip_locked=True))
                for rule in rules:
                    rule.site = site
                    _follow_troubles(rule, now_s)
                follow_noise(site, rules, now_s)
                for rule in rules:
                    tell(rule, now_s)
        except (OperationalError, InterfaceError):
            raise
        except Exception:  # one site's fault must not silence the others
            logger.exception("The alert rules of %s cannot be checked.", site.slug)


def _follow_troubles(rule: Rule, now_s: int) -> None:
    going = {(each.sensor_id, each.trouble): each for each in rule.episodes.filter(ending="").exclude(trouble="")}
    kinds = rule.troubles if rule.kind == Rule.Kind.TROUBLE else []
    if not going and not kinds:
        return
    troubles = list(Trouble.objects.filter(sensor__in=rule.watched(), kind__in=kinds))
    excluded = excluded_spans([each.sensor_id for each in troubles], now_s)
    awake_s = Patrol.awake_since_s(now_s)
    applies, changed = rule.schedule.holds(now_s), []
    for each in troubles:
        if episode := going.pop((each.sensor_id, each.kind), None):
            if now_s - episode.last_s >= 30:  # its end is not known more closely anyway
                episode.last_s = now_s
                changed.append(episode)
            continue
        # Silence while Tierce itself was down is not the sensor's.
        since_s = max(each.since_s, awake_s) if each.kind == Trouble.Kind.SILENT else each.since_s
        muted = any(start_s <= now_s for start_s, _ in excluded[each.sensor_id])
        if applies and not muted and now_s - since_s >= 60 * rule.minutes:
            known = {"sensor_id": each.sensor_id, "trouble": each.kind, "facts": each.facts}
            changed.append(Episode(rule=rule, start_s=each.since_s, last_s=now_s, **known))
    watched = set(rule.watched().filter(pk__in=[key for key, _ in going]).values_list("pk", flat=True))
    silent = Trouble.objects.filter(sensor__in=watched, kind=Trouble.Kind.SILENT)
    unknown = set(silent.values_list("sensor", flat=True))  # falling silent mends nothing
    for (key, kind), episode in going.items():
        if key not in watched or kind not in kinds:
            episode.ending = Episode.Ending.UNWATCHED
        elif now_s - episode.last_s >= 60 * rule.calm_minutes:
            episode.ending = Episode.Ending.NO_DATA if key in unknown else Episode.Ending.CALM
        if episode.ending:
            changed.append(episode)
    Episode.save_all(changed)
