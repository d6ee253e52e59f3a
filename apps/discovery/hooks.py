"""Where the other apps meet discovery."""

from collections.abc import Iterable
from typing import Any

from django.dispatch import receiver

from apps.discovery import following, index, traces
from apps.discovery.material import read_seconds
from apps.discovery.models import Catalogue, Source
from apps.sensors.models import Sensor
from apps.soundscape import named, stored
from apps.soundscape.erasing import forgotten
from ml.indicators.clock import QUARTER_S


def _offered(source: Source) -> named.Named:
    return named.Named(
        source.key,
        source.name,
        source.site_id,
        lambda periods, when: traces.figures(source, periods, when)["presence"],
        # From the frames, since an alert must not pass over seconds that have no trace yet.
        lambda key, start_s, end_s: source.heard_db(read_seconds(key, start_s, end_s)),
    )


def _of_sites(site_ids: Iterable[int]) -> list[named.Named]:
    return list(map(_offered, Source.objects.filter(site__in=site_ids).defer("factors")))


named.FINDERS.append(_of_sites)


@receiver(forgotten)
def forget(sensor: Sensor, spans_s: list[tuple[int, int]], **_: Any) -> None:
    """The rounds trace again what remains of these quarters."""
    following.hold(Source.objects.filter(site=sensor.site_id))
    for _key, start_s, end_s in stored.merged((sensor.pk, *span) for span in spans_s):
        sensor.traces.filter(start_s__gt=start_s - QUARTER_S, start_s__lt=end_s).delete()
        sensor.fingerprints.filter(start_s__gt=start_s - index.HOUR_S - index.MAX_LENGTH_S, start_s__lt=end_s).delete()
        Catalogue.objects.filter(sensor=sensor, start_s__lt=end_s, end_s__gt=start_s).update(undone=True)
