"""How much of a web process one caller, and all visitors together, may take for reports and exports."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _
from rest_framework.exceptions import Throttled
from rest_framework.request import Request

from apps.sensors.limits import Limit, address_of, scaled

# By whether the caller is signed in. A process has 16 threads, and sensors must always find some of them free.
RATES = {False: Limit("visitors' reports", scaled(60), 60), True: Limit("reports", scaled(600), 60)}
REPORTS = {False: threading.Semaphore(3), True: threading.Semaphore(3)}
DOWNLOADS = {False: threading.Semaphore(2), True: threading.Semaphore(3)}


@contextmanager
def turn(request: HttpRequest | Request) -> Iterator[None]:
    if wait_s := RATES[request.user.is_authenticated].wait_s(
        request.user.pk or address_of(request.META["REMOTE_ADDR"])
    ):
        raise Throttled(wait_s, _("That is too many reports and exports in a minute."))
    with one_of(REPORTS, request):
        yield


@contextmanager
def one_of(places: dict[bool, threading.Semaphore], request: HttpRequest | Request) -> Iterator[None]:
    """Refuses and does not wait, since to wait would hold a thread too."""
    place = places[request.user.is_authenticated]
    if not place.acquire(blocking=False):
        raise Throttled(5, _("The server is busy with other reports and exports."))
    try:
        yield
    finally:
        place.release()


def paced_page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Tells a person of a refusal, as the API's views tell a program."""

    @wraps(view)
    def paced(request: HttpRequest, **path: str) -> HttpResponseBase:
        try:
            return view(request, **path)
        except Throttled as refusal:
            return render(request, "reports/busy.html", {"wait_s": vars(refusal)["wait"]}, status=429)

    return paced
