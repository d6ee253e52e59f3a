"""The shapes of the frames API, for its OpenAPI description. `wire` does the checking, far quicker."""

from rest_framework import serializers


class Batch(serializers.Serializer):
    start = serializers.DateTimeField(help_text="Of the first frame, with a zone.")
    period_s = serializers.FloatField()
    levels_db = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField()), help_text="A row for each frame."
    )
    bands_hz = serializers.ListField(
        child=serializers.FloatField(), required=False, help_text="20 Hz to 12.5 kHz if absent."
    )
    weighting = serializers.ChoiceField(["Z", "A"], required=False)


class Frames(Batch):
    levels_db = serializers.ListField(child=serializers.ListField(child=serializers.FloatField(allow_null=True)))


class Receipt(serializers.Serializer):
    stored = serializers.IntegerField()
    resent = serializers.IntegerField()
    conflicting = serializers.IntegerField()
    conflicts = serializers.ListField(child=serializers.DictField(child=serializers.DateTimeField()))
