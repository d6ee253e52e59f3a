"""Addresses for devices that cannot be taught ours."""

import base64
import time
from contextlib import suppress

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.gateways import dnms, influx, rail4earth
from apps.gateways.delivery import deliver
from apps.gateways.messages import Message
from apps.gateways.payloads import unpacked
from apps.ingest import admission, answers, schema
from apps.ingest.refusals import WrongTokenError
from apps.sensors import api, tokens
from apps.sensors.authentication import SensorAuthentication
from ml.errors import InputError

MAX_NAMED_REFUSALS = 20
_PERIOD = OpenApiParameter("period_s", float, description="Each frame's duration, where the message does not say.")
_RECEIPTS = dict.fromkeys((200, 201, 409, 422), schema.Receipt)


class _Gateway(APIView):
    authentication_classes = [SensorAuthentication]

    def read(self, request: Request, body: bytes, period_s: float | None) -> Message:
        raise NotImplementedError

    def receive(self, request: Request, slug: str | None = None) -> Response:
        try:
            sensor = admission.admit(_token(request), slug)
            if unknown := set(request.query_params) & {"dry_run", "interval", "interval_s", "period"}:
                raise InputError(f"There is no `{min(unknown)}` here. A frame's duration is given by `period_s`.")
            given = "period_s" in request.query_params
            period_s = api.requested_number(request, "period_s", 0, 0.01, dnms.MAX_INTERVAL_S) if given else None
            # The type is ignored, since devices call their lines a form.
            message = self.read(request, unpacked(request._request.read()), period_s)
            receipt, refused = deliver(sensor, message.pieces)
            answer = answers.to_receipt(receipt)
            if refused := message.refused + refused:
                if not (receipt.stored or receipt.resent or receipt.conflicting):
                    raise InputError(refused[0])
                detail = f"{refused[0]} Parts refused: {len(refused)}. The rest was stored."
                answer = answers.Answer(422, answer.body | {"detail": detail, "refused": refused[:MAX_NAMED_REFUSALS]})
        except InputError as error:
            answer = answers.to_error(error)
        return Response(answer.body, answer.status, headers=answer.headers)


class DnmsView(_Gateway):
    def read(self, request: Request, body: bytes, period_s: float | None) -> Message:
        return dnms.read_json(body, time.time(), period_s)

    @extend_schema(
        summary="Store a DNMS's JSON push",
        tags=["gateways"],
        parameters=[_PERIOD],
        request={"application/json": OpenApiTypes.OBJECT},
        responses=_RECEIPTS,
    )
    def post(self, request: Request) -> Response:
        """The sensor's token is the password of Basic authentication, or a bearer token. The frame ends on arrival."""
        return self.receive(request)


class InfluxView(_Gateway):
    def read(self, request: Request, body: bytes, period_s: float | None) -> Message:
        return dnms.read_points(body, time.time(), period_s, request.query_params.get("precision") or "ns")

    @extend_schema(
        summary="Store a DNMS's InfluxDB lines",
        tags=["gateways"],
        parameters=[_PERIOD, OpenApiParameter("precision", enum=list(influx.NANOSECONDS), default="ns")],
        request={"text/plain": OpenApiTypes.STR},
        responses={204: None, 409: schema.Receipt, 422: schema.Receipt},
    )
    def post(self, request: Request) -> HttpResponse:
        """The sensor's token is the password of Basic authentication, or a bearer token. Success is InfluxDB's 204."""
        response = self.receive(request)
        return HttpResponse(status=204) if response.status_code < 300 else response


class Rail4EarthView(_Gateway):
    def read(self, request: Request, body: bytes, period_s: float | None) -> Message:
        return rail4earth.read(body, period_s)

    @extend_schema(
        summary="Store Rail4Earth documents",
        tags=["gateways"],
        parameters=[_PERIOD],
        request={"application/x-ndjson": OpenApiTypes.STR, "application/gzip": OpenApiTypes.BINARY},
        responses=_RECEIPTS,
    )
    def post(self, request: Request, id: str) -> Response:
        """One document, or a file with one on each line, gzipped or not."""
        return self.receive(request, id)


def _token(request: Request) -> str:
    """Never from the address, which proxies write in their logs."""
    authorization = request.headers.get("Authorization", "")
    scheme, _, credentials = authorization.partition(" ")
    token = tokens.bearer(authorization)
    if scheme.lower() == "basic":
        with suppress(ValueError):
            token = base64.b64decode(credentials).decode().partition(":")[2].strip()
    if not token:
        raise WrongTokenError("Send the sensor's token as the password, or as `Authorization: Bearer TOKEN`.")
    return token
