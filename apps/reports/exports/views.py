from collections.abc import Generator
from itertools import chain
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.jobs.models import Job
from apps.reports import pacing
from apps.reports.exports import plan, rows
from apps.reports.exports.files import export_job
from apps.reports.exports.formats import FORMATS, Format, csv
from apps.reports.exports.plan import Export
from apps.reports.exports.question import STEPS, ExportQuestion
from apps.sensors import api
from apps.sensors.stamps import iso
from ml.errors import InputError

BOUND = "ISO 8601 with a zone, or a date for the local midnight that starts it. By default, that of the {} data."
PARAMETERS = [
    OpenApiParameter("start", description=BOUND.format("first")),
    OpenApiParameter("end", description=BOUND.format("last")),
    OpenApiParameter("step", default="hour", description="Seconds up to a day, `hour`, `day`, `month` or `whole`."),
    OpenApiParameter("sensor", description="IDs with commas between. By default, all."),
    OpenApiParameter("bands", bool, description="Add each band's unweighted level."),
    *api.WHEN,
]
SENT_BYTES = 2**18  # the server queues several such pieces for a slow reader
SUFFIX = OpenApiParameter("suffix", location="path", enum=list(FORMATS))


def export_page(request: HttpRequest, slug: str) -> HttpResponse:
    site = api.site_for_page(request, slug)
    form = ExportQuestion(None, site.sensors.visible_to(request.user))
    return render(
        request, "reports/export.html", {"site": site, "form": form, "steps": STEPS.items(), "formats": FORMATS}
    )


def _export(request: Request, slug: str) -> Export:
    site = api.visible_site(request, slug)
    sensors = site.sensors.visible_to(request.user)
    with pacing.turn(request):
        return Export(site, sensors, request.query_params, fine=api.may_read_fine(request, site))


def _refusal(request: Request, export: Export, form: Format) -> str | None:
    """Why the caller cannot have it even from a job."""
    if excess := export.excess(form, plan.USERS):
        return excess + " " + _("Ask for less time, fewer sensors or longer steps.")
    if not request.user.is_authenticated and (excess := export.excess(form, plan.VISITORS_JOB)):
        return excess + " " + _("Ask for less, or sign in for higher limits.")
    return None


class PlanView(APIView):
    @extend_schema(summary="What an export would hold", parameters=PARAMETERS, responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Its rows at most, its columns, and for each format its rough size and any limit that it is over."""
        export = _export(request, slug)
        formats = {
            suffix: {
                "bytes": round(export.size(form).megabytes * 1e6) + 10_000,
                "by_job": bool(export.excess(form, plan.SMALL)),
                "refusal": _refusal(request, export, form),
            }
            for suffix, form in FORMATS.items()
        }
        return Response(
            {
                "name": export.name,
                "start": iso(export.start_s),
                "end": iso(export.end_s),
                "sensors": len(export.spans),
                "rows": export.rows,
                "pending_s": export.pending_s,
                "formats": formats,
                "columns": [field.describe() for field in export.fields],
            }
        )


class MetadataView(APIView):
    @extend_schema(summary="The description of a CSV export", parameters=PARAMETERS, responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """In the W3C's CSV on the Web."""
        address = f"export.csv?{request.query_params.urlencode()}".rstrip("?")
        return Response(csv.metadata(_export(request, slug).describe(), address))


class ExportView(APIView):
    @extend_schema(
        operation_id="sites_export_download",
        summary="Download summaries",
        parameters=[SUFFIX, *PARAMETERS],
        responses={(200, form.media_type): bytes for form in FORMATS.values()},
    )
    def get(self, request: Request, slug: str, suffix: str) -> HttpResponseBase:
        """A row for each sensor and step that has data. A download that fails midway breaks its connection."""
        export, form = self._allowed(request, slug, suffix), FORMATS[suffix]
        if not request.user.is_authenticated and (excess := export.excess(form, plan.VISITORS_DOWNLOAD)):
            raise InputError(f"{excess} Ask for less, send an API key, or POST to this address to have a job make it.")
        headers: dict[str, Any] = {"Content-Disposition": content_disposition_header(True, f"{export.name}.{suffix}")}
        if suffix == "csv":
            address = f"{csv.SIDECAR.format(request.path)}?{request.query_params.urlencode()}".rstrip("?")
            headers["Link"] = f'<{address}>; rel="describedby"; type="application/csvm+json"'
        stream = _stream(request, export, form)
        next(stream)
        return StreamingHttpResponse(stream, content_type=form.media_type, headers=headers)

    @extend_schema(
        operation_id="sites_export_job",
        summary="Have a job make an export",
        parameters=[SUFFIX, *PARAMETERS],
        request=None,
        responses={202: OpenApiTypes.OBJECT},
    )
    def post(self, request: Request, slug: str, suffix: str) -> Response:
        """The job's `url` gives its progress, and then its files."""
        export = self._allowed(request, slug, suffix)
        query = request.query_params.copy()
        query["start"], query["end"] = iso(export.start_s), iso(export.end_s)  # as they were when it was allowed
        arguments = {"query": query.urlencode(), "suffix": suffix, "fine": export.fine}
        job = Job.make(request.user, export.site, export_job, arguments)
        return Response(job.describe(), 202, headers={"Location": job.path})

    def _allowed(self, request: Request, slug: str, suffix: str) -> Export:
        export = _export(request, slug)
        if refusal := _refusal(request, export, FORMATS[suffix]):
            raise InputError(refusal)
        return export


def _stream(request: Request, export: Export, form: Format) -> Generator[bytes, None, None]:
    """Starts with nothing, once the first piece is made: a refusal or failure until then still gets its own status."""
    with pacing.one_of(pacing.DOWNLOADS, request):
        pieces = form.write(rows.batches(export), export.describe())
        first = next(pieces)
        yield b""
        for piece in chain([first], pieces):
            yield from (piece[at : at + SENT_BYTES] for at in range(0, len(piece), SENT_BYTES))
