"""Whether a live sender may store frames, on any transport: its token, its sensor's state, and the rate limit.

Call `admit` for each batch, or `authenticate` once and `allow` for each; then `store(sensor, frames, live=True)`,
which checks the token and the state again as it commits. All raise a `RefusedError`, with `status` and `retry_after_s`.
"""

from apps.ingest.refusals import NotActiveError, TooOftenError, WrongTokenError
from apps.sensors import tokens
from apps.sensors.limits import Limit
from apps.sensors.models import Sensor

BATCHES = Limit("batches", 250, 10, step=20)


def admit(token: str, slug: str | None = None) -> Sensor:
    sensor = authenticate(token, slug)
    allow(sensor)
    return sensor


def authenticate(token: str, slug: str | None = None) -> Sensor:
    """The sensor whose token this is. With `slug`, it must be that one."""
    if not token:
        raise WrongTokenError("Send the sensor's token in the header `Authorization: Bearer TOKEN`.")
    named = {} if slug is None else {"slug": slug}
    for sensor in Sensor.objects.filter(token_digest=tokens.sensor_digest(token), **named).order_by():
        return sensor
    raise wrong_token(slug)


def allow(sensor: Sensor) -> None:
    """Count one batch."""
    check_state(sensor.slug, sensor.state)
    if wait_s := BATCHES.wait_s(sensor.pk):
        raise TooOftenError(BATCHES.description, wait_s)


def check_state(slug: str, state: str) -> None:
    if state != Sensor.State.ACTIVE:
        raise NotActiveError(f"The sensor {slug} is {state}, so its frames are refused.")


def wrong_token(slug: str | None) -> WrongTokenError:
    return WrongTokenError(f"This is not the token of a sensor{f' named {slug}' if slug else ''}.")
