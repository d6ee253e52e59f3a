from collections.abc import Callable
from functools import wraps
from itertools import groupby
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from apps.ingest.models import Pending
from apps.jobs.models import MAX_JOB_BYTES, Job
from apps.jobs.views import announced_files
from apps.sensors.models import timezone_names
from apps.uploads.access import sensors_for
from apps.uploads.forms import AnswersForm
from apps.uploads.models import Import
from apps.uploads.reading import read_files
from apps.uploads.undoing import undo_job
from ml.errors import InputError

PER_PAGE = 25


def _answers_with_job(view: Callable[..., Job]) -> Callable[..., HttpResponse]:
    @require_POST
    @wraps(view)
    def answer(request: HttpRequest, **names: Any) -> HttpResponse:
        try:
            return JsonResponse(view(request, **names).describe(), status=202)
        except InputError as error:
            return JsonResponse({"detail": str(error)}, status=400)

    return answer


def _check_may_look(request: HttpRequest) -> None:
    if not request.user.has_module_perms("uploads"):
        raise PermissionDenied


@require_GET
def page(request: HttpRequest) -> HttpResponse:
    _check_may_look(request)
    sensors = sensors_for(request.user, "add").order_by("site__name", "site", "slug")
    context = {
        **admin.site.each_context(request),
        "title": _("Import files"),
        "may_add": request.user.has_perm("uploads.add_import"),
        "sites": [(site, list(own)) for site, own in groupby(sensors, lambda sensor: sensor.site)],
        "chosen": request.GET.get("sensor"),
        "answers": AnswersForm(),
        "zones": timezone_names(),
        "limit_gib": MAX_JOB_BYTES >> 30,
    }
    return TemplateResponse(request, "admin/uploads/upload.html", context)


@_answers_with_job
def start(request: HttpRequest) -> Job:
    if (
        sensor := sensors_for(request.user, "add").filter(slug=request.POST.get("sensor", "").replace("\0", "")).first()
    ) is None:
        raise InputError(_("Choose one of your sites' sensors."))
    arguments = {"sensor": sensor.slug, "answers": {}, "store": False}
    return Job.make(request.user, sensor.site, read_files, arguments, announced_files(request.POST))


@_answers_with_job
def again(request: HttpRequest, id: UUID) -> Job:
    """With answers, to show the files anew or, with `store`, to store them."""
    job = get_object_or_404(Job, pk=id, user=request.user.pk, kind=f"{read_files.__module__}.{read_files.__name__}")
    job.again(job.arguments | {"answers": AnswersForm(request.POST).answers(), "store": "store" in request.POST})
    return job


@_answers_with_job
def undo(request: HttpRequest, id: int) -> Job:
    record = get_object_or_404(Import, pk=id, sensor__in=sensors_for(request.user, "delete"))
    return Job.make(request.user, record.sensor.site, undo_job, {"import": record.pk})


@require_GET
def imports(request: HttpRequest) -> HttpResponse:
    _check_may_look(request)
    waiting = Pending.objects.filter(
        sensor=OuterRef("sensor"), start_s__lt=OuterRef("end_s"), end_s__gt=OuterRef("start_s")
    )
    records = Import.objects.managed_by(request.user).select_related("sensor__site", "made_by", "undone_by")
    shown = Paginator(records.annotate(analysing=Exists(waiting)), PER_PAGE).get_page(request.GET.get("page"))
    may_undo = request.user.has_perm("uploads.delete_import")
    rows = [
        {
            **{
                name: getattr(record, name)
                for name in ("id", "name", "start_s", "end_s", "stored", "state", "analysing")
            },
            "sensor": str(record.sensor),
            "page": record.sensor.page_path,
            "zone": record.sensor.site.timezone,
            "made_s": record.made.timestamp(),
            "made_by": record.made_by and record.made_by.username,
            "undone_by": record.undone_by and record.undone_by.username,
            "may_undo": may_undo and record.state != Import.State.UNDONE,
        }
        for record in shown
    ]
    return JsonResponse({"imports": rows, "page": shown.number, "pages": shown.paginator.num_pages})
