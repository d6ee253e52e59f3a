"""Taking an import back: its frames, and every figure that came from them."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.translation import gettext as _

from apps.ingest.storing import remove
from apps.jobs.running import Work
from apps.soundscape import erasing
from apps.uploads.access import sensors_for
from apps.uploads.models import Import
from ml.errors import InputError


@transaction.atomic
def undo(record: Import, user: User | None) -> None:
    sensor = record.sensor
    erasing.hold([sensor])
    if not Import.objects.standing().filter(pk=record.pk).update(state=Import.State.UNDONE, undone_by=user):
        return
    spans_s = remove(sensor, record.pk)
    for start_s, end_s in spans_s:
        # Or the workers would go through a month of nothing. `forget` queues whatever frames remain.
        moot = sensor.pending.filter(start_s__gte=start_s, end_s__lte=end_s, retally=False)
        sensor.pending.filter(pk__in=moot.select_for_update(skip_locked=True)).delete()
    erasing.forget(sensor, spans_s)
    # A later file that repeated these frames stored no copy of them.
    sensor.imports.standing().filter(
        skipped__gt=0, start_s__lt=record.end_s, end_s__gt=record.start_s, pk__gt=record.pk
    ).update(state=Import.State.PARTIAL)


def undo_job(work: Work) -> None:
    allowed = Import.objects.filter(sensor__in=sensors_for(work.job.user, "delete"))
    if (record := allowed.filter(pk=work.job.arguments["import"]).first()) is None:
        raise InputError(_("You may no longer undo this import."))
    undo(record, work.job.user)
