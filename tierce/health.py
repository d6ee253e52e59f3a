from django.db import connection
from django.http import HttpRequest, JsonResponse

from apps.sensors.limits import shared_redis
from tierce.celery import HEARTBEAT, QUEUES


def healthz(request: HttpRequest) -> JsonResponse:
    """200 once the database, Redis and a worker for each queue answer. `GuardMiddleware` reports the first two.

    A load balancer asks with `?workers=false`, since a web server takes frames while the workers are away.
    """
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    silent = [queue for queue, answers in workers().items() if not answers]
    if silent and request.GET.get("workers") != "false":
        detail = f"No worker answers for: {', '.join(silent)}."
        return JsonResponse({"detail": detail}, status=503, headers={"Retry-After": "5"})
    return JsonResponse({"detail": "ok"})


def workers() -> dict[str, bool]:
    return {queue: bool(shared_redis().exists(HEARTBEAT + queue)) for queue in QUEUES}
