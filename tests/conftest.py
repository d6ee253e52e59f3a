"""One running product serves all the tests. Each makes its own site and sensors in that product's database."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path

import django
import pytest
from hypothesis import HealthCheck, settings

from tests.product import Product
from tests.sensors import Device

# Set before Django reads them, and so that no test can touch a real installation.
FOLDER = Path(tempfile.mkdtemp(prefix="tierce-tests-"))
FOLDER.chmod(0o755)
for name in (
    "DATABASE_URL",
    "REDIS_URL",
    "TIERCE_URL",
    "TIERCE_HOSTS",
    "TIERCE_MODEL",
    "TIERCE_DEBUG",
    "TIERCE_SERVER",
    "TIERCE_TOKEN",
    "TIERCE_WEBHOOK_NETWORKS",
    "EMAIL_URL",
):
    os.environ.pop(name, None)
os.environ.update(TIERCE_HOME=str(FOLDER / "home"), DJANGO_SETTINGS_MODULE="tierce.settings")
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright keeps an event loop in the tests' thread
django.setup()

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
NUMBERS = itertools.count(1)
PASSWORD = "a long test password"
# Colours that are fading from one theme to the other belong to neither.
SETTLE = """async () => {
    const fading = () => document.getAnimations().some((animation) => animation instanceof CSSTransition);
    do await new Promise((done) => setTimeout(done, 20)); while (fading());
}"""


def pytest_unconfigure():
    shutil.rmtree(FOLDER, ignore_errors=True)


@pytest.fixture(scope="session")
def product():
    import tierce.celery  # noqa: F401

    # Its worker runs jobs from `tests`, and the `evaluate` extra installs another package of that name.
    with Product(FOLDER / "home", env={"PYTHONPATH": str(Path(__file__).parents[1])}) as running:
        yield running


@pytest.fixture
def home():
    """A state folder for a product of the test's own."""
    return FOLDER / f"home-{next(NUMBERS)}"


@pytest.fixture(scope="session")
def admin_key(product):
    return product.run("key", "admin").stdout.strip()


@pytest.fixture
def make_site(product):
    from apps.sensors.limits import shared_redis
    from apps.sensors.models import Site

    for key in shared_redis().scan_iter("tierce:limit:*"):  # every test comes from one address
        shared_redis().delete(key)

    def make(**fields):
        slug = f"site-{next(NUMBERS)}"
        return Site.objects.create(
            **{"slug": slug, "name": slug, "timezone": "UTC", "public": True, "tiles_url": "", **fields}
        )

    return make


@pytest.fixture
def make_device(product, make_site, admin_key):
    from django.contrib.gis.geos import Point

    from apps.sensors.models import THE_BEGINNING, Sensor

    def make(site=None, name="", position=(-3.36, 47.75), **site_fields):
        sensor = Sensor.objects.create(slug=f"sensor-{next(NUMBERS)}", name=name, site=site or make_site(**site_fields))
        sensor.place(THE_BEGINNING, position=Point(*position))
        return Device(product.http, sensor, sensor.rotate_token(), admin_key)

    return make


@pytest.fixture
def device(make_device):
    return make_device()


@pytest.fixture
def make_user(product):
    from django.contrib.auth.models import Permission, User

    def make(*permissions, sites=(), **fields):
        user = User.objects.create_user(f"user-{next(NUMBERS)}", password=PASSWORD, **fields)
        user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
        user.sites.set(sites)
        return user

    return make


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=offline)


@pytest.fixture
def page(browser, product):
    """A page with no internet, which fails its test on any error in a script and any breach of its policy."""
    context = browser.new_context(base_url=product.url, viewport={"width": 1280, "height": 900})
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield page
    context.close()
    assert not errors


@pytest.fixture
def accessible(page):
    """Asserts that axe-core finds nothing serious on the page as it is now."""
    from axe_playwright_python.sync_playwright import Axe

    def check(on=page):
        on.evaluate(SETTLE)
        found = Axe().run(on, options={"preload": False, "resultTypes": ["violations"]}).response["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert not [(v["id"], [(node["target"], node["failureSummary"]) for node in v["nodes"][:3]]) for v in serious]

    return check


@pytest.fixture
def sign_in(page):
    def sign_in(user):
        page.goto("/sign-in/")
        page.get_by_label("Username").fill(user.username)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("/*")

    return sign_in
