import shutil
import time

import numpy as np
import pytest

from apps.fleet import disk
from apps.fleet.models import Usage

GB = 10**9


def samples(days, *, free=True, jump_gb=0, others_gb=0):
    """A gigabyte a day, with a daily swing, on a disk of 200."""
    hours = np.arange(days * 24 + 1)
    sizes = GB * (10 + hours / 24 + 0.3 * np.sin(hours / 24 * 2 * np.pi) + jump_gb * (hours > len(hours) / 2))
    frees = 200 * GB - sizes - others_gb * GB * hours / 24
    return [
        Usage(hour, hour * 3600, int(size), int(room) if free else None, 200 * GB if free else None)
        for hour, size, room in zip(hours.tolist(), sizes, frees, strict=True)
    ]


def test_steady_growth_gives_the_day_on_which_it_fills():
    outlook = disk.foresee(samples(10), 0)
    assert (outlook.days, outlook.soonest_days) == (pytest.approx(180, rel=0.02), None)


def test_one_import_does_not_set_the_pace_but_is_mentioned():
    outlook = disk.foresee(samples(10, jump_gb=80), 0)
    assert (outlook.days, outlook.soonest_days) == pytest.approx((100, 100 / 9), rel=0.05)


def test_what_else_fills_the_disk_counts():
    assert disk.foresee(samples(10, others_gb=3), 0).days == pytest.approx(150 / 4, rel=0.02)


def test_a_database_on_another_machine_has_a_forecast_only_if_its_room_is_given():
    unknown, given = (disk.foresee(samples(10, free=False), capacity) for capacity in (0, 50 * GB))
    assert (unknown.free_bytes, unknown.days) == (None, None)
    assert unknown.daily_bytes.usual == pytest.approx(GB, rel=0.02)
    assert given.days == pytest.approx(30, rel=0.02)


def test_too_short_a_record_or_no_growth_gives_no_date():
    assert disk.foresee(samples(10)[:3], 0).daily_bytes is None
    assert disk.foresee([Usage(hour, hour * 3600, GB, 0, GB) for hour in range(9)], 0).days is None


def test_the_embedded_databases_own_disk_is_measured(product):
    disk.sample(int(time.time()))
    outlook, real = disk.outlook(), shutil.disk_usage(product.home)
    assert outlook.total_bytes == pytest.approx(real.used + real.free, rel=0.01)
    assert outlook.database_bytes > 10**6


@pytest.mark.parametrize(
    ("free", "capacity_gb", "texts"),
    [
        (True, 0, ["Full in about 180 days", "B more a day"]),
        (False, 0, ["Free space unknown", "TIERCE_DATABASE_GB"]),
        (False, 30, ["Full in about 10 days", "The disk is filling up"]),
    ],
)
def test_the_page_says_only_what_is_known(client_of, make_user, monkeypatch, free, capacity_gb, texts):
    monkeypatch.setattr(disk, "outlook", lambda: disk.foresee(samples(10, free=free), capacity_gb * GB))
    shown = client_of(make_user(is_staff=True, is_superuser=True)).get("/admin/fleet/").text
    assert [text for text in texts if text not in shown] == []
    assert ("Full in" in shown) == bool(free or capacity_gb)
