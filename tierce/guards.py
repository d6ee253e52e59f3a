"""What every request passes: a limit on signing in, no shared caching, and a clear answer when a server is down."""

import logging
from collections.abc import Callable

import redis
from django.contrib.auth.views import redirect_to_login
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import patch_cache_control

from apps.sensors.api import SignInFirst
from apps.sensors.limits import Limit

SIGN_IN = Limit("sign-in", 20, 60)

logger = logging.getLogger(__name__)


class GuardMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        signing_in = request.method == "POST" and request.path in ("/sign-in/", "/admin/login/")
        if signing_in and (wait_s := SIGN_IN.wait_s(request.META.get("REMOTE_ADDR", ""))):
            text = f"Too many attempts to sign in. Try again in {wait_s} s."
            return HttpResponse(text, "text/plain", 429, headers={"Retry-After": wait_s})
        response = self.get_response(request)
        if not response.has_header("Cache-Control"):
            patch_cache_control(response, private=True, no_cache=True)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, SignInFirst) and not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        if not isinstance(error, OperationalError | InterfaceError | redis.RedisError):
            return None
        logger.error("%s: %s", request.path, error)
        server = "Redis" if isinstance(error, redis.RedisError) else "The database"
        return JsonResponse(
            {"detail": f"{server} is unavailable. Try again."}, status=503, headers={"Retry-After": "5"}
        )
