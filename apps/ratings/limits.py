"""How many ratings are taken, without keeping anybody's address."""

import time
from datetime import date

from django.utils.crypto import salted_hmac

from apps.sensors.limits import Limit, address_of
from apps.sensors.models import Sensor

HOUR_S = 3600
AT_A_SENSOR = Limit("ratings at a sensor", 10, HOUR_S)  # not 1: a phone network puts many people behind one address
ANYWHERE = Limit("ratings", 60, HOUR_S)
MAX_A_DAY = 500  # for a sensor. The database counts these, so it holds without Redis.


def wait_s(client: str, sensor: Sensor, day: date) -> int:
    """Count one rating. Returns 0 if it may be kept."""
    if sensor.ratings.filter(day=day).count() >= MAX_A_DAY:
        return HOUR_S
    address = address_of(client)
    return AT_A_SENSOR.wait_s(_crowd(f"{address} {sensor.pk}")) or ANYWHERE.wait_s(_crowd(address))


def _crowd(who: str) -> str:
    """16 bits, drawn anew each hour. Some 65,000 IPv4 addresses share each value, so even our key names nobody."""
    return salted_hmac("ratings", f"{who} {int(time.time()) // HOUR_S}", algorithm="sha256").hexdigest()[:4]
