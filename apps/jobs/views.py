from collections.abc import Mapping
from typing import Any
from uuid import UUID

import orjson
from django.db import transaction
from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.jobs.models import MAX_FILES, PART_BYTES, File, Job
from ml.errors import InputError

SENT_BYTES = 2**17  # at once: a reader that takes over a minute for a piece is dropped, and ten pieces wait in memory


def announced_files(form: Mapping[str, Any]) -> list[tuple[str, int]]:
    """The names and sizes in a form's `files` field, which is JSON: [{"name": "a.csv", "size": 12}, ...]."""
    try:
        files = [(file["name"], file["size"]) for file in orjson.loads(form.get("files") or "[]")]
    except (ValueError, KeyError, TypeError):
        raise InputError("`files` must be a JSON list of objects with `name` and `size`.") from None
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(_("Choose from 1 to %(count)d files.") % {"count": MAX_FILES})
    for name, size in files:
        if not isinstance(name, str) or type(size) is not int or size < 0:
            raise InputError("A file's `name` must be text, and its `size` a count of bytes.")
        if not name.strip(".") or len(name.encode()) > 255 or "/" in name or "\0" in name:
            raise InputError(_("%(name)s is too long for a file's name, or is not one.") % {"name": repr(name[:60])})
    return files


def _job(request: Request, id: UUID) -> Job:
    if (job := Job.objects.visible_to(request.user).filter(pk=id).first()) is None:
        raise NotFound("There is no such job of yours. Jobs are cleared a day after their end.")
    return job


def _file(job: Job, number: int, *, is_output: bool) -> File:
    if (file := job.files.filter(number=number, is_output=is_output).first()) is None:
        raise NotFound("This job has no such file.")
    return file


class JobView(APIView):
    @extend_schema(summary="The progress and result of a job", responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: UUID) -> Response:
        """`state` goes from uploading, waiting and running to done, failed or cancelled. `files` are its downloads."""
        return Response(_job(request, id).describe())

    @extend_schema(summary="Cancel a job", responses={200: OpenApiTypes.OBJECT})
    def delete(self, request: Request, id: UUID) -> Response:
        job = _job(request, id)
        job.cancel()
        return Response(job.describe())


class DownloadView(APIView):
    @extend_schema(summary="A file that a job made", responses={(200, "application/octet-stream"): bytes})
    def get(self, request: Request, id: UUID, number: int) -> HttpResponseBase:
        file = _file(_job(request, id), number, is_output=True)
        headers = {"Content-Length": file.size, "Content-Disposition": content_disposition_header(True, file.name)}
        pieces = (part[at : at + SENT_BYTES] for part in file.chunks() for at in range(0, len(part), SENT_BYTES))
        return StreamingHttpResponse(pieces, content_type="application/octet-stream", headers=headers)


class PartView(APIView):
    authentication_classes = [SessionAuthentication]  # an API key only reads

    @extend_schema(exclude=True)
    def put(self, request: Request, id: UUID, number: int, part: int) -> Response:
        data = request.stream.read(PART_BYTES + 1) if request.stream else b""
        with transaction.atomic():
            # Of two last parts that come together, one must see the other.
            job = Job.objects.select_for_update(no_key=True).get(pk=_job(request, id).pk)
            if job.state == Job.State.UPLOADING:
                _file(job, number, is_output=False).put(part, data)
                job.queue_if_complete()
        return Response(job.describe())
