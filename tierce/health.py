from django.db import connection
from django.http import HttpRequest, JsonResponse

from apps.sensors.limits import shared_redis
from tierce.celery import HEARTBEAT, QUEUES


def healthz(request: HttpRequest) -> JsonResponse:
    """200 once the database, Redis and a worker for each queue answer. `GuardMiddleware` reports the first two."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    silent = [queue for queue in QUEUES if not shared_redis().exists(HEARTBEAT + queue)]
    if silent:
        return JsonResponse({"detail": f"No worker answers for: {', '.join(silent)}."}, status=503)
    return JsonResponse({"detail": "ok"})
