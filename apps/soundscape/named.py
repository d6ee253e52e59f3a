"""Sources that a site has named for itself. An app above this one finds and follows them, and adds to `FINDERS`."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from apps.soundscape.indicators import Indicator
from apps.soundscape.stored import Period
from ml.indicators.clock import When

PREFIX = "named_"


class Named(NamedTuple):
    key: str  # starts with `PREFIX`
    name: str
    site_id: int
    presence: Callable[[Sequence[Period], When], np.ndarray]  # the share of each period in which it is heard
    levels_db: Callable[[int, int, int], np.ndarray]  # in each second of one period; NaN where it is not heard

    @property
    def indicator(self) -> Indicator:
        about = _("The share of the time in which this sound is heard; live, of the last quarter of an hour.")
        return Indicator(self.key, self.name, "%", about, 0, 100, factor=100, group="named")


FINDERS: list[Callable[[Iterable[int]], list[Named]]] = []


def of_sites(site_ids: Iterable[int]) -> dict[str, Named]:
    return {source.key: source for find in FINDERS for source in find(site_ids)}
