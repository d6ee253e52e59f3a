"""Messages into the outbox, and out of it."""

import time
from collections.abc import Callable

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import translation

from apps.alerts import letters, mail, webhooks
from apps.alerts.failures import DeliveryError, RefusedError
from apps.alerts.models import Episode, Message, Rule

BURST, BURST_S = 6, 1800  # a rule writes at once so many times in so long; further news then waits, and goes together
GATHER_S = 600
FIRST_RETRY_S, LAST_RETRY_S, GIVE_UP_S = 10, 1800, 3 * 86_400
ROUND_S = 30


def tell(rule: Rule, now_s: int) -> None:
    """One letter for all the episodes that began, and one for all that ended. The caller holds the rule's lock."""
    untold = rule.episodes.filter(Q(told_start=False) | ~Q(ending=""), told_end=False)
    if not untold.exists():
        return
    recent = rule.messages.filter(made_s__gt=now_s - BURST_S, test=False).order_by("made_s")
    rounds_s = list(recent.values_list("made_s", flat=True).distinct())
    if len(rounds_s) >= BURST and now_s - rounds_s[-1] < GATHER_S:
        return
    episodes = list(untold.select_related("sensor").order_by("start_s", "pk"))
    earlier = [each for each in episodes if each.ending and each.told_start]
    began = [each for each in episodes if not each.told_start]
    # In the order in which they happened: an old episode's end must not follow the start of the sensor's next.
    with translation.override(rule.language):
        for own, ended in ((earlier, True), (began, False), ([each for each in began if each.ending], True)):
            if own:
                _post(letters.news(rule, own, ended=ended), now_s)
    Episode.objects.filter(pk__in=[each.pk for each in episodes]).update(told_start=True, told_end=~Q(ending=""))


def send_test(rule: Rule, now_s: int) -> int:
    """Returns to how many addresses."""
    with translation.override(rule.language):
        return _post(letters.trial(rule), now_s, test=True)


def retry(messages: QuerySet[Message], now_s: int) -> int:
    unsent = messages.exclude(state=Message.State.SENT)
    return unsent.update(state=Message.State.WAITING, due_s=now_s, expires_s=now_s + GIVE_UP_S)


def deliver(messages: QuerySet[Message], clock: Callable[[], float] = time.time) -> None:
    """Try what is due. A message stays locked while it is sent, so two workers never send the same one."""
    waiting = Message.objects.filter(state=Message.State.WAITING)
    # An episode's end must not overtake its start. A test does not queue, since it is how staff find what is wrong.
    before = waiting.filter(rule=OuterRef("rule"), address=OuterRef("address"), pk__lt=OuterRef("pk"), test=False)
    ready = messages.filter(Q(test=True) | ~Exists(before), state=Message.State.WAITING).select_related("rule")
    # First attempts go first, so that dead addresses hold up no live one.
    ready = ready.order_by("attempts", "pk").select_for_update(skip_locked=True, of=["self"])
    deadline = time.monotonic() + ROUND_S
    while time.monotonic() < deadline:
        with transaction.atomic():
            if (message := ready.filter(due_s__lte=clock()).first()) is None:
                return
            with translation.override(message.rule.language):
                _attempt(message, clock)


def _post(letter: letters.Letter, now_s: int, *, test: bool = False) -> int:
    common = {"rule": letter.rule, "subject": letter.subject, "test": test, "made_s": now_s, "due_s": now_s}
    expires_s = now_s if test else now_s + GIVE_UP_S
    messages = [
        Message(channel=channel, address=address, body=letter.body(channel, now_s), expires_s=expires_s, **common)
        for channel, address in letter.rule.destinations
    ]
    return len(Message.objects.bulk_create(messages))


def _attempt(message: Message, clock: Callable[[], float]) -> None:
    message.attempts += 1
    try:
        if (message.channel, message.address) not in message.rule.destinations:
            raise RefusedError(translation.gettext("The rule no longer sends to this address."))
        if message.channel == Message.Channel.EMAIL:
            mail.send(message.address, str(message.key), message.subject, message.body)
        else:
            webhooks.post(message.address, str(message.key), message.rule.secret, message.body.encode())
    except (DeliveryError, ValueError) as error:  # an address that the mail library cannot write is a ValueError
        message.error = str(error).replace("\0", "")[:500]
        message.due_s = int(clock()) + min(FIRST_RETRY_S * 2 ** (message.attempts - 1), LAST_RETRY_S)
        if isinstance(error, RefusedError | ValueError) or message.due_s > message.expires_s:
            message.state, message.due_s = Message.State.FAILED, int(clock())
    else:
        message.state, message.due_s, message.error = Message.State.SENT, int(clock()), ""
    message.save(update_fields=["state", "due_s", "attempts", "error"])
