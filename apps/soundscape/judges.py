"""Which presence model judges each site's frames. A model's key is that of its `SiteModel`, or None for the general."""

from collections.abc import Iterable
from functools import lru_cache

from apps.sensors.models import Sensor
from apps.soundscape import history
from apps.soundscape.models import SiteModel
from ml.presence.model import Model, current_model, version_name


def models_of(sites: Iterable[int]) -> dict[int, Model]:
    """The one that each site's staff accepted last, or else the general one."""
    keys = set(sites)
    live = _live(keys)
    return {key: loaded(live.get(key)) for key in keys}


def judge_of(sensor: Sensor, start_s: int, end_s: int) -> int | None:
    """The key of the model that judged the end of a period. If there is none, or it is gone, that of the live one."""
    keys: dict[str, int | None] = dict(SiteModel.objects.filter(site=sensor.site_id).values_list("version", "pk"))
    if not keys:
        return None
    keys[current_model().version] = None
    (seconds,) = history.read_seconds([(sensor.pk, start_s, end_s)])
    if len(seconds) and (version := version_name(int(seconds["model"][-1]))) in keys:
        return keys[version]
    return _live([sensor.site_id]).get(sensor.site_id)


@lru_cache(maxsize=64)  # each round asks for the models of all its sites in turn, so they must fit together
def loaded(key: int | None) -> Model:
    if key is None:
        return current_model()
    graph, card = SiteModel.objects.values_list("graph", "card").get(pk=key)
    return Model((bytes(graph), bytes(card)))


def _live(sites: Iterable[int]) -> dict[int, int]:
    accepted = SiteModel.objects.filter(site__in=sites, accepted_at__isnull=False).order_by("accepted_at")
    return dict(accepted.values_list("site", "pk"))
