"""A site's own pleasantness model: the answers that it is fitted to, and what staff are told of it."""

import hashlib
from typing import Any

from django.utils.translation import gettext as _

from apps.ratings.models import Rating
from apps.ratings.pairing import paired
from apps.ratings.scales import TOP
from apps.sensors.models import Site
from ml.indicators.pleasantness import Model
from ml.ratings.fitting import FEW_PLACES, Answers, Trial
from ml.ratings.places import places_at
from ml.sources import MAIN_SOURCES

MAX_FITTED = 10_000


def answers_of(site: Site) -> Answers:
    """On site only: a scene is heard at whatever volume the listener chose."""
    ratings = Rating.objects.filter(sensor__site=site, kind=Rating.Kind.ON_SITE, pleasantness__isnull=False)
    rows = paired(site, ratings[:MAX_FITTED]).drop_nulls("predicted_pleasantness")
    return Answers(
        places_at(rows.select("lon", "lat").to_numpy()),
        rows["minute_l50_db"].to_numpy(),
        rows.select(f"predicted_{source}" for source in MAIN_SOURCES).to_numpy() / TOP,
        rows["pleasantness"].to_numpy().astype(float),
    )


def as_stored(model: Model) -> dict[str, Any]:
    """For `Site.own_pleasantness`. It is named by its weights, so that figures from two fits never share a name."""
    weights = model.weights.tolist()
    name = f"own-{hashlib.sha256(repr(weights).encode()).hexdigest()[:6]}"
    return {"weights": weights, "name": name, "uncertainty": model.uncertainty}


def cautions(trial: Trial) -> list[str]:
    found = []
    if trial.places < FEW_PLACES:
        text = _(
            "These errors rest on only %(places)s places, which is too few to tell how the model will do elsewhere. "
            "Collect ratings at %(wanted)s or more, both quiet and loud."
        )
        found.append(text % {"places": trial.places, "wanted": FEW_PLACES})
    if trial.own.places_rmse >= trial.default.places_rmse:
        found.append(_("The fitted model does no better than the default. There is no reason to adopt it."))
    elif trial.own.places_rmse >= trial.constant.places_rmse:
        found.append(
            _(
                "One figure for every place does as well as the fitted model. It corrects the default's overall "
                "level, but these ratings do not show that it tells places apart."
            )
        )
    return found
