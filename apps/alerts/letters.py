"""What a message says, as an email and as a webhook's JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.alerts import words
from apps.alerts.models import Episode, Message, Rule
from apps.sensors.stamps import iso
from apps.soundscape import history

MAX_DESCRIBED = 20  # episodes in a message's text; its JSON lists them all


@dataclass(frozen=True)
class Letter:
    rule: Rule
    type: str
    subject: str
    text: str
    episodes: Sequence[dict[str, Any]] = ()

    def body(self, channel: str, now_s: int) -> str:
        if channel == Message.Channel.EMAIL:
            address = settings.PUBLIC_URL + reverse("admin:alerts_rule_change", args=[self.rule.pk])
            return f"{self.text}\n\n-- \n" + _("To change or stop these messages: %(link)s") % {"link": address} + "\n"
        # Chat services show `text`, and read <...> in it as a link or a call to everyone.
        text = f"{self.subject}\n\n{self.text}".replace("<", "&lt;").replace(">", "&gt;")
        rule = {"id": self.rule.pk, "name": self.rule.name, "kind": self.rule.kind}
        content = {"site": self.rule.site.slug, "rule": rule, "episodes": self.episodes}
        return orjson.dumps({"type": self.type, "timestamp": iso(now_s), "text": text, **content}).decode()


def trial(rule: Rule) -> Letter:
    text = _("This is a test. The alerts of this rule will come the same way.")
    subject = _("Test: %(rule)s") % {"rule": rule.name}
    return Letter(rule, "test", _subject(rule, subject), f"{text}\n{words.condition(vars(rule))}")


def news(rule: Rule, episodes: Sequence[Episode], *, ended: bool) -> Letter:
    places = len({episode.sensor_id for episode in episodes})
    values = {"rule": rule.name, "sensor": episodes[0].sensor, "count": places}
    if places == 1:
        subject = _("Ended: %(rule)s, at %(sensor)s") if ended else _("%(rule)s, at %(sensor)s")
    else:
        subject = _("Ended: %(rule)s, at %(count)s sensors") if ended else _("%(rule)s, at %(count)s sensors")
    described = [_describe(*pair, ended=ended) for pair in zip(episodes, _levels_db(rule, episodes), strict=True)]
    parts = [f"{each['name']}\n{each['text']}\n{each['url']}" for each in described[:MAX_DESCRIBED]]
    if len(described) > MAX_DESCRIBED:
        address = f"{settings.PUBLIC_URL}{reverse('admin:alerts_episode_changelist')}?rule__id__exact={rule.pk}"
        parts.append(_("And %(count)s more: %(link)s") % {"count": len(described) - MAX_DESCRIBED, "link": address})
    kind = "episode.ended" if ended else "episode.began"
    return Letter(rule, kind, _subject(rule, subject % values), "\n\n".join(parts), described)


def _subject(rule: Rule, text: str) -> str:
    return " ".join(f"[{rule.site}] {text}".split())  # a header has one line


def _levels_db(rule: Rule, episodes: Sequence[Episode]) -> list[float | None]:
    noisy = [episode for episode in episodes if not episode.trouble]
    levels_db = history.columns(rule.site, [(each.sensor_id, each.start_s, each.last_s) for each in noisy])["laeq_db"]
    found = {
        each.pk: round(float(level), 1) for each, level in zip(noisy, levels_db, strict=True) if np.isfinite(level)
    }
    return [found.get(episode.pk) for episode in episodes]


def _describe(episode: Episode, laeq_db: float | None, *, ended: bool) -> dict[str, Any]:
    zone = episode.rule.site.zone
    times = {
        "start": words.moment(episode.start_s, zone),
        "end": words.moment(episode.last_s, zone),
        "time": words.duration(episode.last_s - episode.start_s),
    }
    if ended:
        what = f"{episode.get_trouble_display()}." if episode.trouble else words.condition(episode.facts)
        sentences = [f"{episode.get_ending_display()}.", what, _("From %(start)s to %(end)s (%(time)s).") % times]
    elif episode.trouble:
        sentences = [words.happening(episode, zone), words.advice(episode.trouble, episode.facts)]
    else:
        sentences = [words.happening(episode, zone), _("It began on %(start)s.") % times]
    if laeq_db is not None:
        sentences.append(_("LAeq of all sound in that time: %(level)s dB.") % {"level": words.number(laeq_db)})
    return {
        "id": episode.pk,
        "sensor": episode.sensor.slug,
        "name": str(episode.sensor),
        "trouble": episode.trouble or None,
        "start": iso(episode.start_s),
        "end": iso(episode.last_s) if ended else None,
        "ending": episode.ending if ended else None,
        "laeq_db": laeq_db,
        "text": " ".join(sentences),
        "url": settings.PUBLIC_URL + episode.moment_path,
    }
