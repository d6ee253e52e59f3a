import json

import pytest

from apps.soundscape.models import SiteModel
from ml.presence.model import Model, current_model


@pytest.fixture
def make_model():
    """A site's model, without the training: the general graph, with a card that gives it a version of its own."""

    def make(site):
        graph, card = current_model().files
        card = json.dumps(json.loads(card) | {"number": site.presence_models.count()}).encode()
        return SiteModel.objects.create(
            site=site,
            version=Model((graph, card)).version,
            graph=graph,
            card=card,
            minutes=60,
            with_recordings=False,
            scores={},
        )

    return make
