"""The shapes of summaries and events, for the OpenAPI description."""

from typing import Any

from drf_spectacular.utils import inline_serializer
from rest_framework import serializers

from ml.indicators.summary import as_summaries, summarise
from ml.indicators.tally import Tallies

_TEXTS = ("presence_reason", "pleasantness_model", "ambiance", "model")


def _field(name: str, example: Any) -> serializers.Field:
    if isinstance(example, dict):
        return serializers.DictField(child=serializers.FloatField(allow_null=True), help_text="By source.")
    return serializers.CharField(allow_null=True) if name in _TEXTS else serializers.FloatField(allow_null=True)


def _span() -> dict[str, serializers.Field]:
    return {"start": serializers.DateTimeField(), "end": serializers.DateTimeField()}


(_EXAMPLE,) = as_summaries(summarise(Tallies.empty(1), 0))
SUMMARY = inline_serializer("Summary", _span() | {name: _field(name, v) for name, v in _EXAMPLE.items()})
SERIES = inline_serializer("Series", {"step_s": serializers.IntegerField(), "steps": type(SUMMARY)(many=True)})
_EVENT = _span() | {"source": serializers.CharField(), "model": serializers.CharField()}
_EVENT |= {name: serializers.FloatField() for name in ("laeq_db", "lamax_db", "probability")}
EVENTS = inline_serializer("Events", _span() | {"events": inline_serializer("Event", _EVENT, many=True)})
