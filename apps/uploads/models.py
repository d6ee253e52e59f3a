from django.contrib.auth.models import AnonymousUser, User
from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.sensors.models import Sensor, Site


class ImportQuerySet(models.QuerySet["Import"]):
    def managed_by(self, user: User | AnonymousUser) -> "ImportQuerySet":
        return self.filter(sensor__site__in=Site.objects.of_member(user))

    def standing(self) -> "ImportQuerySet":
        return self.exclude(state=Import.State.UNDONE)


class Import(models.Model):
    """A file that was stored. Its key is the `origin` of its blocks."""

    class State(models.TextChoices):
        PARTIAL = "partial", _("Incomplete")  # under way or interrupted; the same file completes it
        DONE = "done", _("Stored")
        UNDONE = "undone", _("Undone")

    id = models.AutoField(primary_key=True)
    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="imports")
    name = models.CharField(max_length=255)
    digest = models.CharField(max_length=64, db_index=True)
    start_s = models.BigIntegerField()
    end_s = models.BigIntegerField()
    stored = models.BigIntegerField(default=0)
    skipped = models.BigIntegerField(default=0, help_text="Frames whose time was taken already.")
    state = models.CharField(max_length=7, choices=State, default=State.PARTIAL)
    made = models.DateTimeField(auto_now_add=True)
    made_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    undone_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    objects = ImportQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        default_permissions = ("add", "delete", "view")
        verbose_name = _("file import")
        verbose_name_plural = _("file imports")

    def __str__(self) -> str:
        return self.name
