"""Figures as a report writes them: in the page's language, with a true minus, and a dash for no value."""

import math
from datetime import datetime

from django import template
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from apps.reports.charts import percent

register = template.Library()
MINUS, NOTHING = "\N{MINUS SIGN}", "\N{EN DASH}"


@register.filter
def figure(value: float | None, digits: int = 1) -> str:
    if value is None or math.isnan(value):
        return NOTHING
    return number_format(f"{value:z.{digits}f}", digits).replace("-", MINUS)


@register.filter
def signed(value: float | None, digits: int = 1) -> str:
    return ("+" if value and round(value, digits) > 0 else "") + figure(value, digits)


@register.filter
def share(value: float | None) -> str:
    return NOTHING if value is None else f"{figure(value * 100, 0)}\N{NO-BREAK SPACE}%"


@register.filter
def coverage(value: float | None) -> str:
    """Rounded down, so that it never seems to reach what it does not."""
    if value and value < 0.01:
        return f"<\N{NO-BREAK SPACE}{share(0.01)}"
    return share(math.floor(value * 100 + 1e-9) / 100 if value and value > 0 else 0)


@register.filter
def duration(length_s: float | None) -> str:
    if not length_s or math.isnan(length_s):
        return NOTHING
    if length_s < 3600:
        return _("%(minutes)s min") % {"minutes": math.ceil(length_s / 60)}
    return _("%(hours)s h") % {"hours": figure(length_s / 3600, 1 if length_s < 36_000 else 0)}


@register.filter
def width(value: float | None) -> str:
    return percent(value or 0)


@register.filter
def moment(stamp: str) -> datetime:
    """For the `date` filter."""
    return datetime.fromisoformat(stamp)
