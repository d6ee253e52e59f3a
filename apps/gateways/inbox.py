"""A broker's messages, from their arrival until they are stored or refused for good."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.db import InterfaceError, InternalError, OperationalError, ProgrammingError

from apps.gateways import payloads
from apps.gateways.delivery import deliver
from apps.gateways.messages import Piece
from apps.gateways.models import Broker
from apps.ingest import admission
from apps.ingest.refusals import BusyError, WrongTokenError
from apps.ingest.wire import MAX_BODY_BYTES, MAX_FRAMES
from ml.errors import InputError

MAX_BYTES = 4 * MAX_BODY_BYTES
MAX_MESSAGES = 50_000
MESSAGES_AT_ONCE = 100  # of one sensor, in one batch
# The database is away, read-only or being migrated. Nothing is wrong with the message.
OUTAGES = (OperationalError, InterfaceError, InternalError, ProgrammingError)

logger = logging.getLogger(__name__)


@dataclass
class Letter:
    payload: bytes
    receipt: int | None  # what to acknowledge it by, while the connection that brought it lasts
    done: bool = False


class Inbox:
    def __init__(self, broker: Broker, refuse: Callable[[str], None]) -> None:
        self.broker, self.refuse = broker, refuse
        self._letters: deque[Letter] = deque()
        self._by_sender: dict[str, deque[Letter]] = {}  # in turn
        self._busy_until: dict[str, float] = {}
        self._bytes = 0

    @property
    def full(self) -> bool:
        return self._bytes > MAX_BYTES or len(self._letters) > MAX_MESSAGES

    def add(self, sender: str | None, payload: bytes, receipt: int | None) -> None:
        """With no sender, it only waits for its turn to be acknowledged."""
        self._letters.append(letter := Letter(payload if sender is not None else b"", receipt, done=sender is None))
        self._bytes += len(letter.payload)
        if sender is not None:
            self._by_sender.setdefault(sender, deque()).append(letter)

    def forget_receipts(self) -> None:
        """The letters stay, since the broker may have lost them. If it has not, storing them twice is harmless."""
        for letter in self._letters:
            letter.receipt = None

    def finished(self) -> Iterator[int]:
        """The receipts that may be acknowledged. MQTT wants them in the order of arrival."""
        while self._letters and self._letters[0].done:
            self._bytes -= len((letter := self._letters.popleft()).payload)
            if letter.receipt is not None:
                yield letter.receipt

    def work(self) -> bool:
        """Store what one sender has waiting. Returns whether any was ready; raises one of OUTAGES, losing nothing."""
        now = time.monotonic()
        sender = next((name for name in self._by_sender if self._busy_until.get(name, 0) <= now), None)
        if sender is None:
            return False
        letters, taken, refused = self._by_sender[sender], list[Letter](), list[str]()
        try:
            self._store(sender, letters, taken, refused)
        except (BusyError, WrongTokenError) as error:  # the second if the token was replaced at that very moment
            self._busy_until[sender] = time.monotonic() + error.retry_after_s
            return True
        except OUTAGES:
            raise
        except Exception as error:  # whatever it is, it would happen again and again
            if not isinstance(error, InputError):
                logger.exception("A message from %r could not be stored.", sender[:100])
            taken = taken or [letters[0]]
            refused.append(str(error) if isinstance(error, InputError) else "It caused a fault, which is in the log.")
        for reason in refused:
            self.refuse(f"{sender[:100]!r}: {reason}")
        for _ in taken:
            letters.popleft().done = True
        self._busy_until.pop(sender, None)
        del self._by_sender[sender]
        if letters:
            self._by_sender[sender] = letters
        return True

    def _store(self, sender: str, letters: deque[Letter], taken: list[Letter], refused: list[str]) -> None:
        sensor, period_s = self.broker.find(sender)
        if sensor is None:
            raise InputError("The site has no sensor with this ID, and the broker no device with this name.")
        admission.allow(sensor)
        pieces: list[Piece] = []
        for letter in letters:
            taken.append(letter)
            try:
                message = payloads.read(letter.payload, period_s)
                pieces += message.pieces
                refused += message.refused
            except InputError as error:
                refused.append(str(error))
            if max(len(taken), len(pieces)) >= MESSAGES_AT_ONCE or sum(len(p.frames) for p in pieces) >= MAX_FRAMES:
                break
        receipt, reasons = deliver(sensor, pieces)
        refused += [*reasons, receipt.describe_conflict()] if receipt.conflicting else reasons
