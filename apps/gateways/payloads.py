"""MQTT has no content type, so a payload's format is told by how it looks."""

import codecs

from apps.gateways import dnms, rail4earth
from apps.gateways.messages import Message, Piece
from apps.ingest import wire
from apps.ingest.refusals import TooLargeError
from ml.acoustics.binary import MAGIC, MAGIC_WITH_WIDTH
from ml.errors import InputError


def unpacked(body: bytes) -> bytes:
    if len(body) > wire.MAX_BODY_BYTES:
        raise TooLargeError(f"The message is over {wire.MAX_BODY_BYTES >> 20} MiB.")
    return (wire.gunzip(body) if body.startswith(b"\x1f\x8b") else body).removeprefix(codecs.BOM_UTF8)


def read(payload: bytes, period_s: float | None) -> Message:
    body = unpacked(payload)
    if body.startswith((MAGIC, MAGIC_WITH_WIDTH)):
        return Message([Piece(wire.read_binary(body))])
    if not body.lstrip().startswith(b"{"):
        return dnms.read_points(body, None, period_s)
    if b'"date_start"' in body or b'"timestamps"' in body:
        return rail4earth.read(body, period_s)
    if b'"sensordatavalues"' in body:
        raise InputError("A DNMS's JSON has no time, and a broker may have held it for hours. Send its lines instead.")
    return Message([Piece(wire.read_json(body))])
