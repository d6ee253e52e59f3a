from typing import Any

from django import template

from apps.soundscape.indicators import SOURCE_LABELS

register = template.Library()


@register.inclusion_tag("player.html")
def player() -> dict[str, Any]:
    """The page also needs css/player.css, and `Controls` from listening/controls.js."""
    return {"source_labels": SOURCE_LABELS}
