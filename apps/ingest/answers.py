"""What an HTTP sender is told about its batch."""

from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from apps.ingest.refusals import RefusedError, WrongTokenError
from apps.ingest.settling import Receipt
from apps.sensors.api import parse_flag
from ml.errors import InputError


class Answer(NamedTuple):
    status: int
    body: dict[str, Any]
    headers: dict[str, str] | None = None


def is_dry_run(query: str) -> bool:
    return parse_flag(dict(parse_qsl(query, keep_blank_values=True)).get("dry_run", "false"), "dry_run")


def to_receipt(receipt: Receipt, dry_run: bool = False) -> Answer:
    if dry_run:
        return Answer(200, {"detail": "The token and the batch are good. Nothing was stored, because of dry_run."})
    counts = {name: value for name, value in vars(receipt).items() if value or name != "thinned"}
    if receipt.conflicting:
        return Answer(409, {"detail": receipt.describe_conflict(), **counts})
    return Answer(201 if receipt.stored else 200, counts)


def to_error(error: InputError) -> Answer:
    if not isinstance(error, RefusedError):
        return Answer(400, {"detail": str(error)})
    headers = {"Retry-After": str(error.retry_after_s)} if error.retry_after_s else {}
    if isinstance(error, WrongTokenError):
        headers["WWW-Authenticate"] = "Bearer"
    return Answer(error.status, {"detail": str(error)}, headers)
