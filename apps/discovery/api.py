"""What anyone who sees a sensor may read of its recurring sounds, and the search, which reads its fine frames."""

import zlib
from typing import Any

import numpy as np
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.discovery import cataloguing, index, traces
from apps.discovery.material import neighbours
from apps.discovery.models import Catalogue
from apps.listening.ranges import wav_response
from apps.sensors import api
from apps.sensors.limits import Limit, address_of, scaled
from apps.sensors.models import Sensor
from apps.soundscape.charts import requested_steps
from ml.acoustics.bands import STANDARD_HZ, to_db
from ml.discovery.portraits import preview
from ml.errors import InputError

PREVIEWS, SEARCHES = Limit("previews", scaled(30), 30), Limit("searches", 60, 60)


class RecurringView(APIView):
    @extend_schema(summary="A sensor's recurring sounds", responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: str) -> Response:
        """From the last run that staff started. `outdated` if frames that it rests on were excluded or taken back."""
        catalogue = Catalogue.objects.filter(sensor=api.visible_sensor(request, id)).first()
        if catalogue is None or catalogue.is_outdated:
            return Response({"run": None, "outdated": catalogue is not None, "sounds": []})
        components, names, labels = catalogue.components, cataloguing.names(catalogue), cataloguing.labels(catalogue)
        bands_hz = np.array(STANDARD_HZ)[components.bands]

        def described(sound: dict[str, Any]) -> dict[str, Any]:
            number = sound["component"]
            spectrum = components.spectra[number]
            return {name: value for name, value in sound.items() if name != "clearest_db"} | {
                "label": labels[number],
                "source": names[number].pk if number in names else None,
                "levels_db": np.where(spectrum > 0, to_db(spectrum) + sound["laeq_db"], np.nan).round(1),
                "peak_hz": bands_hz[components.signatures[number].argmax()],
            }

        period = {name: getattr(catalogue, name) for name in ("start_s", "end_s", "covered_s")}
        sounds = {"bands_hz": bands_hz, "sounds": list(map(described, catalogue.sounds))}
        return Response({"run": catalogue.pk, "outdated": False, **period, **sounds})


class PreviewView(APIView):
    @extend_schema(summary="Listen to a recurring sound", responses={(200, "audio/wav"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: str, component: int) -> HttpResponse:
        """Synthesized from its spectrum and its levels in eight whole seconds."""
        catalogue, sound = recurring_sound(api.visible_sensor(request, id), component)
        PREVIEWS.enforce(address_of(request.META["REMOTE_ADDR"]))
        components = catalogue.components
        wav = preview(components.widened(components.spectra[component]), sound["clearest_db"])
        return wav_response(request, wav, f'"{zlib.crc32(wav):x}"')


class PartsView(APIView):
    @extend_schema(summary="What a second is made of", parameters=api.PERIOD[:1], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: str) -> Response:
        """The background, and a few of the sensor's recurring sounds. `parts` is null until a run has found those."""
        sensor, (start_s, _) = api.visible_sensor(request, id), api.requested_bounds(request)
        if start_s is None:
            raise InputError("Give the second as `start`.")
        catalogue = cataloguing.current(sensor)
        return Response({"start_s": start_s, "parts": catalogue and cataloguing.explain(catalogue, start_s)})


@api.compressed
class NamedView(APIView):
    @extend_schema(
        summary="The site's named sources at a sensor, in steps",
        parameters=[*api.PERIOD, OpenApiParameter("step", description="auto, seconds, hour, day or month.")],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, id: str) -> Response:
        """The share of each step in which a source is heard, and its level while it is. By default, the last day."""
        sensor = api.visible_sensor(request, id)
        sources = sensor.site.named_sources.defer("factors")
        periods = requested_steps(request, sensor)[1] if sources else []
        listed = []
        for source in sources:
            whole = traces.figures(source, [(sensor.pk, periods[0][1], periods[-1][2])])
            overall = {name: values[0] for name, values in whole.items()}
            listed.append({"id": source.pk, "name": source.name, "overall": overall, **traces.figures(source, periods)})
        return Response({"start_s": [p[1] for p in periods], "end_s": [p[2] for p in periods], "sources": listed})


class OccurrencesView(APIView):
    @extend_schema(
        summary="Find a sound again",
        parameters=[*api.PERIOD, OpenApiParameter("at", description="Another sensor of the site, to search instead.")],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, id: str) -> Response:
        """Where these 1 to 10 s recur in the month around them, as far as that is indexed: see `hours_to_index`."""
        sensor, (start_s, end_s) = searchable(request, id), api.requested_bounds(request)
        if start_s is None or end_s is None:
            raise InputError("Give the sound's `start` and `end`.")
        other = searchable(request, request.query_params.get("at") or id)
        SEARCHES.enforce(request.user.pk)
        query, month = index.read_query(sensor, start_s, end_s), index.month_around(sensor, start_s)
        found = index.find(query, other, *month, [(start_s, end_s)] if other == sensor else [])
        near = [each.slug for each in neighbours(other, Sensor.objects.visible_to(request.user))]
        place = {"sensor": other.slug, "name": str(other), "neighbours": near}
        return Response({**place, "start_s": month[0], "end_s": month[1], **found})


def searchable(request: Request, slug: str) -> Sensor:
    sensor = api.visible_sensor(request, slug)
    if not api.may_read_fine(request, sensor.site):
        raise PermissionDenied("A search reads frames shorter than 1 s, so it needs the permission for those.")
    return sensor


def recurring_sound(sensor: Sensor, component: int) -> tuple[Catalogue, dict[str, Any]]:
    if catalogue := cataloguing.current(sensor):
        for sound in catalogue.sounds:
            if sound["component"] == component:
                return catalogue, sound
    raise NotFound("The sensor has no such recurring sound.")
