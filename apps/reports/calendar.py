"""A site's dates and months, and the local hours between them."""

from datetime import date, datetime, timedelta

import numpy as np

from apps.sensors.models import Site
from ml.indicators.clock import local_s, steps, zone_offsets

EPOCH_DAY = date(1970, 1, 1).toordinal()


def date_at(site: Site, time_s: float) -> date:
    return datetime.fromtimestamp(time_s, site.zone).date()


def month_before(month: date) -> date:
    return (month.replace(day=1) - timedelta(1)).replace(day=1)


def day_and_hour(site: Site, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The local date of each time, as `date.toordinal()`, and its hour."""
    day, hour = np.divmod((times_s + zone_offsets(site.zone)(times_s)) // 3600, 24)
    return day + EPOCH_DAY, hour


def hours_between(site: Site, first: date, end: date) -> np.ndarray:
    """(hours, 2): their starts and ends, up to the start of the day `end`."""
    return np.array(steps(site.zone, local_s(site.zone, first), local_s(site.zone, end), "hour"), int).reshape(-1, 2)
