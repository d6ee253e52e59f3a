"""Redis, and the rate limits that it counts for all the web processes."""

import ipaddress
import math
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

import redis
from django.conf import settings
from django.utils.crypto import salted_hmac
from rest_framework.exceptions import Throttled


@cache
def shared_redis() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=1)


def scaled(count: int) -> int:
    """For a limit that grows with the number of visitors."""
    return math.ceil(count * settings.LIMIT_SCALE)


def address_of(client: str) -> str:
    """Whom a request is counted against. One subscriber has a whole /64 of IPv6."""
    try:
        address = ipaddress.IPv6Address(client)
    except ValueError:
        return client
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


@dataclass
class _Period:
    """What this process has seen in one period of a limit."""

    number: int = 0
    counts: Counter[object] = field(default_factory=Counter)
    refused: set[object] = field(default_factory=set)


@dataclass
class Limit:
    name: str
    count: int
    period_s: int
    step: int = 1  # Redis hears of this many requests at once, so a process may let through that many more
    _seen: _Period = field(default_factory=_Period, init=False, repr=False)

    @property
    def description(self) -> str:
        return f"The limit is {self.count} {self.name} in {self.period_s} s."

    def wait_s(self, who: object, cost: int = 1) -> int:
        """Count one request. Returns 0 if it may go on."""
        seen = self._period()
        if self.step == 1:
            if not (count := self._report(who, seen.number, cost)):  # without Redis, each process counts alone
                count = seen.counts[who] = seen.counts[who] + cost
            refused = count > self.count
        else:
            seen.counts[who] += 1
            own = seen.counts[who]
            if own > self.count or (own % self.step == 0 and self._report(who, seen.number, self.step) > self.count):
                seen.refused.add(who)
            refused = who in seen.refused
        return max(math.ceil((seen.number + 1) * self.period_s - time.time()), 1) if refused else 0

    def asks_redis(self, who: object) -> bool:
        """Whether the next `wait_s` may block."""
        return (self._period().counts[who] + 1) % self.step == 0

    def enforce(self, who: object, cost: int = 1) -> None:
        if wait_s := self.wait_s(who, cost):
            raise Throttled(wait_s, self.description)

    def refund(self, who: object) -> None:
        seen = self._period()
        if seen.counts[who]:
            seen.counts[who] -= 1
        self._report(who, seen.number, -1)

    def _period(self) -> _Period:
        if (number := int(time.time() // self.period_s)) != self._seen.number:
            self._seen = _Period(number)
        return self._seen

    def _report(self, who: object, period: int, count: int) -> int:
        """The count of all processes. Without Redis it is 0, since frames must not be refused."""
        # Redis learns no visitor's address, and cannot follow one from period to period.
        key = f"tierce:limit:{self.name}:{salted_hmac(str(period), str(who), algorithm='sha256').hexdigest()[:32]}"
        try:
            steps = shared_redis().pipeline(transaction=False)
            steps.incr(key, count)
            steps.expire(key, self.period_s)
            return steps.execute()[0]
        except redis.RedisError:
            return 0


READS = Limit("reads", scaled(12_000), 60)  # for each address: 100 viewers, at two a second
