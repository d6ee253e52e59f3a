"""Redis, and the rate limits that it counts for all the web processes."""

import math
import time
from dataclasses import dataclass
from functools import cache

import redis
from django.conf import settings
from rest_framework.exceptions import Throttled


@cache
def shared_redis() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=1)


@dataclass(frozen=True)
class Limit:
    name: str
    count: int
    period_s: int

    def wait_s(self, who: object) -> int:
        """Count one request. Returns 0 if it may go on. Without Redis it may, since frames must not be refused."""
        period, elapsed_s = divmod(time.time(), self.period_s)
        key = f"tierce:limit:{self.name}:{who}:{period:.0f}"
        try:
            steps = shared_redis().pipeline(transaction=False)
            steps.incr(key)
            steps.expire(key, self.period_s)
            count, _ = steps.execute()
        except redis.RedisError:
            return 0
        return math.ceil(self.period_s - elapsed_s) if count > self.count else 0

    def enforce(self, who: object) -> None:
        if wait_s := self.wait_s(who):
            raise Throttled(wait_s, f"The limit is {self.count} {self.name} in {self.period_s} s.")
