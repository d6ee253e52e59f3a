"""Which sound a rating is about."""

import random
import time

from apps.sensors.models import Sensor
from apps.soundscape import history
from ml.indicators.seconds import Unjudged

ON_SITE_S = 180  # long enough to hold both the listening and the answering
STALE_S = 600
SCENE_S = 30
SCENES_FROM_S = 7 * 86_400


def this_minute() -> int:
    """Its start. The model works in whole minutes, so a visitor's time is kept no finer."""
    return int(time.time()) // 60 * 60


def present() -> tuple[int, int]:
    end_s = this_minute() + 60
    return end_s - ON_SITE_S, end_s


def draw_scene(sensor: Sensor) -> int | None:
    """The start of a scene from the sensor's last week of data, all of it judged and none of it excluded."""
    _, newest_s = history.extents([sensor.pk]).get(sensor.pk, (0, 0))
    starts_s = list(sensor.minutes.filter(start_s__gte=newest_s - SCENES_FROM_S).values_list("start_s", flat=True))
    drawn = random.sample(starts_s, min(len(starts_s), 20))
    for seconds in history.read_seconds([(sensor.pk, start_s, start_s + 60 + SCENE_S) for start_s in drawn]):
        usable_s = seconds["time_s"][(seconds["unjudged"] == Unjudged.NO) & (seconds["excluded"] == 0)]
        if len(usable_s) >= SCENE_S and usable_s[SCENE_S - 1] - usable_s[0] == SCENE_S - 1:
            return int(usable_s[0])
    return None
