from django.contrib.gis.db import models

from apps.sensors.models import Site


class Shape(models.Model):
    """A part of a site's own base map."""

    class Kind(models.TextChoices):  # in the order that they are drawn
        WATER = "water"
        PARK = "park"
        BUILDING = "building"
        STREET = "street"

    site = models.ForeignKey(Site, models.CASCADE, related_name="shapes")
    kind = models.CharField(max_length=10, choices=Kind)
    subkind = models.CharField(max_length=30, blank=True, help_text="For a street, its OpenStreetMap `highway` class.")
    name = models.CharField(max_length=200, blank=True)
    geometry = models.GeometryField()

    def __str__(self) -> str:
        return self.name or self.kind
