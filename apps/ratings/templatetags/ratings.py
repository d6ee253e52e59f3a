from typing import Any

from django import template

from apps.ratings.models import Rating, Survey
from apps.ratings.results import results
from apps.sensors.models import Sensor

register = template.Library()


@register.inclusion_tag("ratings/card.html", takes_context=True)
def sensor_ratings(context: template.RequestContext, sensor: Sensor) -> dict[str, Any]:
    """A card for a sensor that the user may see, with its own style sheet. Nothing, if its site has no survey."""
    if (survey := Survey.objects.filter(site=sensor.site_id).first()) is None:
        return {}
    return results(sensor.site, context["user"], sensor) | {"asks_scenes": survey.asks(Rating.Kind.SCENE, sensor)}
