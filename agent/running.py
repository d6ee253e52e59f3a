"""Measuring and sending side by side, so that a slow or absent server costs no frame."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterable

from agent.timeline import Reading, Timeline, WrongTimesError
from agent.uplink import MAX_PAUSE_S, Uplink
from ml.errors import InputError

PATIENCE = 4  # failures in a row, once the input has ended

logger = logging.getLogger(__name__)


def catch_signals() -> Callable[[], bool]:
    """Whether a stop was asked for. An exception would strike between two frames' steps; a second signal does kill."""
    caught: list[int] = []

    def note(number: int, _: object) -> None:
        caught.append(number)
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, note)
    return lambda: bool(caught)


def run(readings: Iterable[Reading], timeline: Timeline, uplink: Uplink, stopping: Callable[[], bool]) -> None:
    """Until the readings end. All that was measured is then spooled or sent."""
    ended = threading.Event()

    def send() -> None:
        while not ended.is_set():
            uplink.spool.added.clear()
            try:
                pause_s = uplink.step()
            except Exception:  # nobody is watching, and measuring without sending would look like health
                if ended.is_set():  # the spool was closed during a request
                    return
                logger.exception("Sending failed.")
                pause_s = MAX_PAUSE_S
            if pause_s is None:
                uplink.spool.added.wait(1)
            else:
                ended.wait(pause_s)

    (sender := threading.Thread(target=send, daemon=True)).start()
    try:
        for reading in readings:
            timeline.add(reading)
    except InputError as error:
        if not isinstance(error, WrongTimesError):
            timeline.finish()
        raise
    finally:
        ended.set()
    timeline.finish()
    sender.join(0 if stopping() else None)


def drain(uplink: Uplink, progress: Callable[[int], object], stopping: Callable[[], bool]) -> None:
    uplink.failures = min(uplink.failures, 1)
    while (pause_s := uplink.step()) is not None and uplink.failures < PATIENCE and not stopping():
        progress(len(uplink.spool))
        time.sleep(pause_s)
    if left := len(uplink.spool):
        raise InputError(
            f"{uplink.problem} Batches left in {uplink.spool.path}: {left}. ".lstrip()
            + "The next run sends them, as does `tierce agent send`."
        )
    if uplink.conflicting:
        raise InputError(f"{uplink.conflicting} frames were not stored: the sensor has other frames at those times.")
