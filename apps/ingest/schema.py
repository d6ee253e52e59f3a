"""The shapes of the frames API, for its OpenAPI description. `wire` does the checking, far quicker."""

from rest_framework import serializers

from ml.acoustics.frames import WIDTHS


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
    width = serializers.ChoiceField(WIDTHS, required=False, help_text="Of the bands: third-octaves if absent.")


class Frames(Batch):
    other_widths = serializers.ListField(
        child=serializers.CharField(), help_text="The period also has frames of these widths, which are left out."
    )
    levels_db = serializers.ListField(child=serializers.ListField(child=serializers.FloatField(allow_null=True)))


class Receipt(serializers.Serializer):
    stored = serializers.IntegerField()
    resent = serializers.IntegerField()
    thinned = serializers.IntegerField(required=False, help_text="Of those resent, the ones whose time was thinned.")
    conflicting = serializers.IntegerField()
    conflicts = serializers.ListField(child=serializers.DictField(child=serializers.DateTimeField()))
