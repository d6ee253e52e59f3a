"""A site's staff exclude a period from a sensor's figures, and lift that again."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.sensors.staff import StaffView
from apps.sensors.stamps import parse_stamp
from apps.soundscape.models import Exclusion
from ml.errors import InputError

MAX_REASON = Exclusion._meta.get_field("reason").max_length
MAX_DAYS = 366
EXCLUDE, LIFT = "soundscape.add_exclusion", "soundscape.change_exclusion"


def lift(exclusions: QuerySet[Exclusion], user: Any) -> int:
    """One that is already lifted keeps its record of who did that."""
    in_force = list(exclusions.filter(lifted_at=None))
    for exclusion in in_force:
        exclusion.lifted_at, exclusion.lifted_by = timezone.now(), user
        exclusion.save()  # which has the figures redone
    return len(in_force)


class Wanted(serializers.Serializer):
    start = serializers.CharField()
    end = serializers.CharField()
    reason = serializers.CharField(max_length=MAX_REASON)


class ExcludeView(StaffView):
    def post(self, request: Request, id: str) -> Response:
        sensor, wanted = self.sensor(id, EXCLUDE), Wanted(data=request.data)
        if not wanted.is_valid():
            needed = _("Give a start, an end, and a reason of at most %(count)s characters.")
            raise InputError(needed % {"count": MAX_REASON})
        # Parts of a second would let two summaries be subtracted into frames.
        start, end = (parse_stamp(wanted.data[name], name).replace(microsecond=0) for name in ("start", "end"))
        if end <= start:
            raise InputError(_("The end must be after the start."))
        if (end - start).total_seconds() > MAX_DAYS * 86_400:
            raise InputError(_("Exclude at most %(count)s days at a time.") % {"count": MAX_DAYS})
        assert isinstance(request.user, User)
        made = Exclusion.objects.create(
            sensor=sensor, start=start, end=end, reason=wanted.data["reason"], made_by=request.user
        )
        return Response({"id": made.pk}, 201)


class LiftView(StaffView):
    def post(self, request: Request, id: str, pk: int) -> Response:
        found = Exclusion.objects.filter(sensor=self.sensor(id, LIFT), pk=pk)
        get_object_or_404(found)
        lift(found, request.user)
        return Response({"id": pk})
