"""Which presence model judges each site's frames."""

from collections.abc import Iterable
from functools import lru_cache

from apps.soundscape.models import SiteModel
from ml.presence.model import Model, current_model


def models_of(sites: Iterable[int]) -> dict[int, Model]:
    """The one that each site's staff accepted last, or else the general one."""
    keys = set(sites)
    accepted = SiteModel.objects.filter(site__in=keys, accepted_at__isnull=False).order_by("accepted_at")
    live = dict(accepted.values_list("site", "pk"))
    return {key: _loaded(live[key]) if key in live else current_model() for key in keys}


@lru_cache(maxsize=16)
def _loaded(key: int) -> Model:
    graph, card = SiteModel.objects.values_list("graph", "card").get(pk=key)
    return Model((bytes(graph), bytes(card)))
