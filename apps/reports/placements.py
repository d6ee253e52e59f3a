"""Where a sensor stood, and how it was calibrated, through a period."""

from typing import Any

from apps.sensors.models import Placement, Sensor, placement_at
from apps.sensors.stamps import iso


def placements_in(sensor: Sensor, start_s: int, end_s: int) -> list[tuple[Placement, tuple[int, int]]]:
    """Each with its part of the period."""
    placements = list(sensor.placements.all())
    starts_s = [start_s, *(each.since_s for each in placements[1:] if start_s < each.since_s < end_s)]
    return [(placement_at(placements, span[0]), span) for span in zip(starts_s, [*starts_s[1:], end_s], strict=True)]


def describe(placement: Placement) -> dict[str, Any]:
    return {
        "lon": placement.position.x,
        "lat": placement.position.y,
        "height_m": placement.height_m,
        "calibration_db": float(placement.calibration_db),
    }


def describe_all(sensor: Sensor, start_s: int, end_s: int) -> list[dict[str, Any]]:
    return [
        {"start": iso(first_s), "end": iso(last_s), **describe(placement)}
        for placement, (first_s, last_s) in placements_in(sensor, start_s, end_s)
    ]
