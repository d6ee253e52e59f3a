import pytest


@pytest.fixture(scope="session")
def new_site(product):
    """As `make_site`, for fixtures that outlive a test."""
    from apps.sensors.models import Site

    def make(slug, **fields):
        return Site.objects.create(slug=slug, timezone="Europe/Paris", public=True, tiles_url="", **fields)

    return make


@pytest.fixture
def http(product, make_site):
    """A visitor whose rate limits are fresh."""
    return product.http


@pytest.fixture
def as_admin(admin_key):
    return {"Authorization": f"Bearer {admin_key}"}
