"""What every request passes: rate limits, no shared caching, and a clear answer when a server is down."""

import logging
import re
import secrets
import unicodedata
from collections.abc import Callable
from typing import Any

import redis
from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.db import DatabaseError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.cache import patch_cache_control

from apps.sensors import tokens
from apps.sensors.api import SignInFirst
from apps.sensors.limits import READS, Limit, address_of, scaled
from tierce.counting import ROUTE

PAGES = Limit("pages", scaled(1200), 60)
FAILURES_BY_ADDRESS = Limit("failed sign-ins", scaled(20), 60)
FAILURES_BY_ACCOUNT = Limit("failed sign-ins to an account", 10, 600)
KNOWN_BROWSER, KNOWN_S = "known_browser", 365 * 86_400

# Thousands of sensors may share an address, so each has a limit of its own instead.
_SENDING = re.compile(r"/(dnms|write|api/v1/sensors/[^/]+/(frames|rail4earth))")
_READING = re.compile(r"/(api/v1/.*|sensors/[^/]+/status/|words\.js|healthz|metrics)", re.DOTALL)

logger = logging.getLogger(__name__)


class GuardMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self._within_limits(request)
        if not response.has_header("Cache-Control"):
            patch_cache_control(response, private=True, no_cache=True)
        return response

    def _within_limits(self, request: HttpRequest) -> HttpResponse:
        posting, address = request.method == "POST", address_of(request.META.get("REMOTE_ADDR", ""))
        if not (posting and _SENDING.fullmatch(request.path)):
            limit = READS if _READING.fullmatch(request.path) else PAGES
            if wait_s := limit.wait_s(address):
                return _too_many(request, limit, wait_s)
        if posting and request.path in ("/sign-in/", "/admin/login/"):
            return self._sign_in(request, address)
        return self.get_response(request)

    def _sign_in(self, request: HttpRequest, address: str) -> HttpResponse:
        """An attempt counts as failed until it succeeds, so that many at once cannot slip through."""
        account = tokens.digest(unicodedata.normalize("NFKC", request.POST.get("username", "").strip()))
        # A browser that has signed in before has a count of its own, so that a stranger cannot lock its user out.
        browser = request.get_signed_cookie(KNOWN_BROWSER, "", salt=account, max_age=KNOWN_S)
        counted = [(FAILURES_BY_ADDRESS, f"{address}{browser}"), (FAILURES_BY_ACCOUNT, f"{account}{browser}")]
        for limit, who in counted:
            if wait_s := limit.wait_s(who):
                return _too_many(request, limit, wait_s)
        response = self.get_response(request)
        if response.status_code == 302 and request.user.is_authenticated:
            for limit, who in counted:
                limit.refund(who)
            options: dict[str, Any] = {"httponly": True, "samesite": "Lax", "secure": settings.SESSION_COOKIE_SECURE}
            response.set_signed_cookie(KNOWN_BROWSER, secrets.token_hex(8), account, max_age=KNOWN_S, **options)
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> None:
        assert request.resolver_match
        route = request.resolver_match.route
        request.META.get("asgi.scope", {}).get(ROUTE, []).append(
            "admin/" if route.startswith("admin/") else route or "/"
        )

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, SignInFirst) and not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        # A server that dies in the middle of a statement can give a plain DatabaseError.
        if type(error) is not DatabaseError and not isinstance(
            error, OperationalError | InterfaceError | redis.RedisError
        ):
            return None
        logger.error("%r: %s", request.path, error)
        server = "Redis" if isinstance(error, redis.RedisError) else "The database"
        return JsonResponse(
            {"detail": f"{server} is unavailable. Try again."}, status=503, headers={"Retry-After": "5"}
        )


def _too_many(request: HttpRequest, limit: Limit, wait_s: int) -> HttpResponse:
    response: HttpResponse
    if limit is READS or "text/html" not in request.headers.get("Accept", ""):
        response = JsonResponse({"detail": f"{limit.description} Try again in {wait_s} s."}, status=429)
    else:
        response = render(request, "429.html", {"signing_in": limit is not PAGES, "wait_s": wait_s}, status=429)
    response["Retry-After"] = wait_s
    return response
