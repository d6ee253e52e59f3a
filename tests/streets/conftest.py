import pytest

from apps.streets.loading import load
from apps.streets.reading.kinds import Options


@pytest.fixture
def load_into():
    def load_into(site, *paths, credit="", replace=False, **options):
        return " ".join(load(site, list(paths), Options(**options), lambda *_: None, credit=credit, replace=replace))

    return load_into
