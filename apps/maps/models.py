from django.contrib.gis.db import models
from django.utils.translation import gettext_lazy as _

from apps.sensors.models import Site

OSM_CREDIT = "© OpenStreetMap contributors"


class Source(models.Model):
    """One loading of files into a site's base map."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="map_sources", verbose_name=_("site"))
    name = models.CharField(_("files"), max_length=200)
    credit = models.CharField(_("credit"), max_length=200, blank=True)
    loaded = models.DateTimeField(_("loaded"), auto_now_add=True)

    class Meta:
        verbose_name = _("base map")
        verbose_name_plural = _("base maps")

    def __str__(self) -> str:
        return self.name


class Shape(models.Model):
    """A part of a site's own base map."""

    class Kind(models.TextChoices):  # in the order that they are drawn
        WATER = "water"
        PARK = "park"
        BUILDING = "building"
        STREET = "street"

    site = models.ForeignKey(Site, models.CASCADE, related_name="shapes")
    source = models.ForeignKey(Source, models.CASCADE, null=True, blank=True, related_name="shapes")
    kind = models.CharField(max_length=10, choices=Kind)
    subkind = models.CharField(max_length=30, blank=True, help_text="For a street, its OpenStreetMap `highway` class.")
    name = models.CharField(max_length=200, blank=True)
    geometry = models.GeometryField()

    class Meta:
        indexes = [models.Index(fields=["site", "id"]), models.Index(fields=["site", "name"])]

    def __str__(self) -> str:
        return self.name or self.kind
