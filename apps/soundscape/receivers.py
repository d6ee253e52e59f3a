"""Changes elsewhere that call for analysis."""

from typing import Any

from django.db import transaction
from django.db.models.signals import post_save, pre_save
from django.dispatch import receiver

from apps.ingest.models import Pending, work_added
from apps.sensors.models import Placement, Sensor, Site
from apps.soundscape.analysis import reanalyse
from apps.soundscape.models import Latest
from apps.soundscape.tasks import wake_analysis

work_added.connect(wake_analysis)


@receiver(pre_save, sender=Placement)
def reanalyse_after_calibration(instance: Placement, raw: bool, **_: Any) -> None:
    placements = Placement.objects.filter(sensor=instance.sensor_id)
    replaced = placements.filter(since__lte=instance.since).last()
    if not raw and replaced and replaced.calibration_db != instance.calibration_db:
        Sensor.objects.select_for_update(no_key=True).get(pk=instance.sensor_id)  # new batches wait for the commit
        reanalyse(instance.sensor, instance.since_s)


@receiver(post_save, sender=Site)
@receiver(post_save, sender=Placement)
def refresh_latest(instance: Site | Placement, **_: Any) -> None:
    """Any round on a sensor takes up its placement, and its site's zone and periods."""
    own = {"sensor__site": instance} if isinstance(instance, Site) else {"sensor": instance.sensor_id}
    ends = Latest.objects.filter(**own).values_list("sensor", "end_s")
    Pending.objects.bulk_create(Pending(sensor_id=key, start_s=s - 1, end_s=s, retally=True) for key, s in ends)
    transaction.on_commit(wake_analysis)
