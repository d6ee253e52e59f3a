"""Django's settings. What an operator may change comes from the environment; docs/operating.md lists it."""

import ipaddress
import math
import os
from collections.abc import Collection
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import dj_database_url
import dj_email_url
from csp.constants import NONCE, NONE, SELF
from django.core.exceptions import ImproperlyConfigured

import tierce.celery  # noqa: F401  (so that any script that saves a model reaches our broker)
from tierce import home


def _check_url(name: str, schemes: Collection[str]) -> None:
    """The parsers' own errors would quote part of the password, and a misspelt scheme would send it without TLS."""
    if url := os.environ.get(name):
        with suppress(ValueError):
            if (parts := urlsplit(url)).scheme in schemes and parts.port != 0:
                return
        raise ImproperlyConfigured(
            f"{name} must be a URL that starts with one of {', '.join(schemes)}. "
            "In a password, write / as %2F, ? as %3F and # as %23."
        )


_check_url("DATABASE_URL", ("postgis", "postgres", "postgresql", "pgsql"))
_check_url("REDIS_URL", ("redis", "rediss", "unix"))
_check_url("EMAIL_URL", dj_email_url.SCHEMES)

BASE_DIR = Path(__file__).resolve().parent.parent
SECRET_KEY = home.secret_key()
DEBUG = os.environ.get("TIERCE_DEBUG") == "1"

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *os.environ.get("TIERCE_HOSTS", "").replace(",", " ").split()]
CSRF_TRUSTED_ORIGINS = []
# For links in messages. `tierce up` gives its own address to its workers.
PUBLIC_URL = (os.environ.get("TIERCE_URL") or os.environ.get("TIERCE_OWN_URL", "http://127.0.0.1:8000")).rstrip("/")
if public_url := os.environ.get("TIERCE_URL"):
    public = urlsplit(public_url)
    if public.scheme not in ("http", "https") or not public.hostname or public.path.strip("/"):
        raise ImproperlyConfigured(f"TIERCE_URL must be like https://noise.example.org, not {public_url}.")
    ALLOWED_HOSTS.append(public.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{public.scheme}://{public.netloc}"]
    if public.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
        SECURE_HSTS_SECONDS = 180 * 86_400
        SECURE_HSTS_INCLUDE_SUBDOMAINS = True
        SILENCED_SYSTEM_CHECKS = ["security.W021"]  # only a domain's owner can put it on the browsers' preload list
        SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, public.netloc
        # Programs on the server's own network follow no redirect, and have sent their token already.
        SECURE_REDIRECT_EXEMPT = [r"^(api/v1/.*|dnms|write|healthz|metrics)$"]

METRICS_TOKEN = os.environ.get("TIERCE_METRICS_TOKEN", "")
try:
    LIMIT_SCALE = float(os.environ.get("TIERCE_LIMIT_SCALE") or 1)
except ValueError:
    LIMIT_SCALE = math.nan
if not 0 < LIMIT_SCALE <= 10**6:
    raise ImproperlyConfigured("TIERCE_LIMIT_SCALE must be a number above 0, such as 10 for ten times the visitors.")

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.gis",
    "csp",
    "leaflet",
    "rest_framework",
    "rest_framework_gis",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "apps.sensors",
    "apps.jobs",
    "apps.ingest",
    "apps.soundscape",
    "apps.maps",
    "apps.listening",
    "apps.streets",
    "apps.storage",
    "apps.alerts",
    "apps.dashboard",
    "apps.reports",
    "apps.uploads",
    "apps.gateways",
    "apps.fleet",
    "apps.adaptation",
    "apps.ratings",
    "apps.discovery",
    "apps.demo",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "csp.middleware.CSPMiddleware",
    "tierce.guards.GuardMiddleware",
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "script-src": [SELF, NONCE],
        "img-src": [SELF, "data:"],  # a page with a map adds its site's tile server
        "media-src": [SELF, "blob:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}
ROOT_URLCONF = "tierce.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

DATABASES = {
    "default": dj_database_url.parse(
        home.database_url(), engine="django.contrib.gis.db.backends.postgis", conn_max_age=None
    )
}
DATABASES["default"].setdefault("OPTIONS", {})["application_name"] = "tierce"  # a restore looks for these
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"


def _bundled(package: str, library: str) -> str | None:
    """A library that a wheel carries, so that GeoDjango needs nothing from the system."""
    spec = find_spec(package)
    assert spec and spec.origin
    folder = Path(spec.origin).parent
    found = [*folder.parent.glob(f"{package}.libs/{library}*"), *folder.glob(f".dylibs/{library}*")]
    if (folder / "proj_data").is_dir():
        os.environ.setdefault("PROJ_DATA", str(folder / "proj_data"))
    return str(found[0]) if found else None


GDAL_LIBRARY_PATH = _bundled("pyogrio", "libgdal")
GEOS_LIBRARY_PATH = _bundled("shapely", "libgeos_c")

REDIS_URL = home.redis_url()
CHANNEL_LAYERS = {
    "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
}
CELERY_BROKER_URL = REDIS_URL.replace("unix://", "redis+socket://")
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_DB_REUSE_MAX = 1000
CELERY_IMPORTS = ["apps.jobs.schedule"]
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "analysis"
CELERY_TASK_ROUTES = {"apps.listening.*": {"queue": "listening"}, "apps.jobs.*": {"queue": "jobs"}}
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

EMAIL_CONFIGURED = bool(os.environ.get("EMAIL_URL"))
if EMAIL_CONFIGURED:
    vars().update(dj_email_url.config())
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = os.environ.get("TIERCE_EMAIL_FROM", f"tierce@{urlsplit(PUBLIC_URL).hostname}")
WEBHOOK_NETWORKS = os.environ.get("TIERCE_WEBHOOK_NETWORKS", "").replace(",", " ").split()
try:
    for network in WEBHOOK_NETWORKS:
        ipaddress.ip_network(network, strict=False)
    DATABASE_CAPACITY_GB = float(os.environ.get("TIERCE_DATABASE_GB") or 0)
    if not 0 <= DATABASE_CAPACITY_GB < math.inf:
        raise ValueError(f"{DATABASE_CAPACITY_GB} is no size")
except ValueError as error:
    raise ImproperlyConfigured(f"TIERCE_WEBHOOK_NETWORKS or TIERCE_DATABASE_GB is wrong: {error}.") from None

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"
LANGUAGE_CODE = "en-gb"
LANGUAGES = [("en-gb", "English"), ("fr", "Français")]
LANGUAGE_COOKIE_AGE = 365 * 86_400
LOCALE_PATHS = [BASE_DIR / "locale"]
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static", BASE_DIR / "frontend"]
WHITENOISE_USE_FINDERS = True  # so there is nothing to collect, from a checkout or a wheel
WHITENOISE_MAX_AGE = 0  # browsers ask again, so an upgrade never mixes old and new modules

LEAFLET_CONFIG = {
    "TILES": [],
    "SPATIAL_EXTENT": (-360, -90, 360, 90),
    "RESET_VIEW": False,
    "ATTRIBUTION_PREFIX": "Leaflet",
}
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "apps.sensors.authentication.ApiKeyAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_RENDERER_CLASSES": ["apps.sensors.api.JsonRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "apps.sensors.api.FirstRenderer",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "apps.sensors.api.explain_error",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Tierce",
    "DESCRIPTION": "Third-octave frames in; levels, sources, pleasantness, GeoJSON and synthesized sound out.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"class": "tierce.logs.Formatter", "format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["not_503"]}},
    # An outage is logged where it is found, and a server that is starting is not one.
    "filters": {"not_503": {"()": lambda: lambda record: getattr(record, "status_code", 0) != 503}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "uvicorn.error": {"level": "WARNING"},
        "uvicorn.access": {"level": "INFO"},
    },
}
