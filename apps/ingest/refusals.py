"""Why a sender is refused, with the HTTP status that says so. Any other `InputError` is a 400."""

from ml.errors import InputError


class RefusedError(InputError):
    status = 400
    retry_after_s = 0  # not 0 if the same batch should be sent again


class WrongTokenError(RefusedError):
    status = 401


class NotActiveError(RefusedError):
    status = 403


class TooLargeError(RefusedError):
    status = 413


class UnsupportedError(RefusedError):
    status = 415


class BusyError(RefusedError):
    status = 503

    def __init__(self, message: str, retry_after_s: int = 5) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class TooOftenError(BusyError):
    status = 429


class HeldError(BusyError):
    """Another transaction has the sensor, which is often over in a moment."""
