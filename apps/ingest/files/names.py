"""What a column's name says about the levels under it."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

MAX_NAME_CHARS = 200

# 1000, 1,000, 12 500, 31.5, 31,5, 31p5, 31_5, 1.25k, 1k25, 1e+03
_NUMBER = (
    r"(?<!\d)(?:(?<![a-z])(?P<thousands>\d\d?)[.,'\s](?P<units>\d{3})(?:[.,]0+)?(?!\d|\s*k)"
    r"|(?P<kilo>\d\d?)k(?P<rest>\d+)"
    r"|(?P<number>\d+(?:[.,p]\d+|_\d(?!\d)|_\d\d(?=\s*k))?(?:e[-+]?\d\d?)?)\s*(?P<k>k)?)"
)
_BEFORE_HZ = re.compile(_NUMBER + r"[\s_(\[]*(?P<hz>k?hz)")
_LAST = re.compile(_NUMBER + r"(?=(?:[\s_(\[)\]]+[^\d]*)?$)")
_FRACTION = re.compile(r"\b1/([13])(?!\d)")
_INTERVAL = re.compile(r"(?<![a-z\d])(?:\d+\s*(?:ms|s|sec|min|mn|h)|dt)(?![a-z])|(?<=eq)\d+(?:ms|s|min|mn|h)(?![a-z])")
_PERCENTILE = re.compile(r"\bl[azc]?[fsin]?\s?\d+(?:[.,]\d+)?%?(?![\d.,]*\s*k?hz)")
_OTHER = re.compile(
    r"max|min\b|minim|m[xn]\b|peak|pk|%|\bl[azc]?[ie]\b|ieq|\bsel\b|\bl(den|dn|day|night|evening)|eq\s*\(t\)"
    r"|\b(limit|thresh|criteri|seuil|grenzwert|cumul|running|rolling|moving|glissant)"
)
_OF_ONE_ROW = re.compile(r"dt|\d+\s*ms|1\s*s(ec)?")  # a longer interval may be that of a moving mean
_EQUIVALENT = re.compile(r"\b(?!seq)l?\s?p?(?P<weighting>[azc])?[fs]?\W?eq(?P<after>[azc])?(?:\W?t)?\b")
_SAMPLED = re.compile(r"\bl(?:p?(?P<weighting>[azc])[fsp]?|[pfs])\b|\bspl\b")
_WEIGHTING = re.compile(
    r"\bdb\W{0,2}(?P<a>[azc])[fs]?\b|\b(?P<b>[azc])(?:\W?weight\w*|\b)|\b(?P<z>(?:db\W?)?lin(?:ear)?|unweighted|flat)\b"
)
_FILLER = re.compile(
    r"\b(db|re|[µμu]pa|k?hz|sr|th|thirds?|oct(ave)?s?|bands?|levels?|sound|noise|freq(uency)?|fast|slow)\b"
)
_LOUDNESS = re.compile(r"\b(db|level|noise|decibels?|niveau|pegel)\b")


class Quantity(IntEnum):
    """In order of preference."""

    EQUIVALENT = 0
    UNSTATED = 1
    SAMPLED = 2  # a Fast or Slow level at one instant
    OTHER = 3  # maxima, minima, percentiles, running totals, limits


@dataclass(frozen=True)
class Label:
    quantity: Quantity = Quantity.UNSTATED
    weighting: str | None = None
    fraction: int | None = None  # 1 for octaves, 3 for thirds
    per_row: bool = False  # said to be of each row's own interval, so no running total
    is_level: bool = field(default=False, compare=False)
    words: str = ""  # whatever else it says, such as a channel

    @property
    def is_vague(self) -> bool:
        return (
            self.is_level and self.quantity == Quantity.UNSTATED and not self.weighting and not self.words[:1].isdigit()
        )

    def within(self, heading: "Label") -> "Label":
        """With what it leaves to a heading above it or before it."""
        if self.quantity != Quantity.UNSTATED:
            return self
        return Label(
            heading.quantity,
            self.weighting or heading.weighting,
            self.fraction or heading.fraction,
            self.per_row or heading.per_row,
            self.is_level or heading.is_level,
            self.words,
        )


@dataclass(frozen=True)
class Band:
    centre_hz: float
    said_hz: bool
    label: Label


@lru_cache(maxsize=8192)
def label(name: str) -> Label:
    text = name[:MAX_NAME_CHARS].lower().replace("_", " ")
    fraction = _FRACTION.search(text)
    per_row = any(map(_OF_ONE_ROW.fullmatch, _INTERVAL.findall(text)))
    text = _INTERVAL.sub(" ", _FRACTION.sub(" ", text))
    loud, weighting = bool(_LOUDNESS.search(text)), None
    if _OTHER.search(text) or _PERCENTILE.search(text):
        return Label(Quantity.OTHER, is_level=True, words=text)
    if found := _EQUIVALENT.search(text) or _SAMPLED.search(text):
        weighting = found["weighting"] or found.groupdict().get("after")
        text = text.replace(found[0], " ", 1)
    if unit := _WEIGHTING.search(text):
        loud |= unit[0].startswith("db")
        weighting = weighting or unit["a"] or unit["b"] or "z"
        text = _WEIGHTING.sub(" ", text)
    return Label(
        Quantity.UNSTATED if not found else Quantity.EQUIVALENT if found.re is _EQUIVALENT else Quantity.SAMPLED,
        weighting and weighting.upper(),
        int(fraction[1]) if fraction else None,
        per_row,
        bool(found) or loud,
        " ".join(re.findall(r"\w+", _FILLER.sub(" ", text))),
    )


@lru_cache(maxsize=8192)
def band(name: str) -> Band | None:
    """The name read as a frequency and a label. Whether it is a band's depends on the columns beside it."""
    text = re.sub(r"re\.? 20 ?[µμu]pa", "", name[:MAX_NAME_CHARS].lower())
    # Blanked, not cut, so that a match has the same place in the name.
    blanked = _INTERVAL.sub(lambda found: " " * len(found[0]), _FRACTION.sub("   ", text))
    if not (found := _BEFORE_HZ.search(blanked) or _LAST.search(blanked)):
        return None
    if found["thousands"]:
        centre_hz = float(found["thousands"] + found["units"])
    elif found["kilo"]:
        centre_hz = float(f"{found['kilo']}.{found['rest']}") * 1000
    else:
        in_khz = found["k"] or found.groupdict().get("hz") == "khz"
        centre_hz = float(re.sub("[,p_]", ".", found["number"])) * (1000 if in_khz else 1)
    return Band(centre_hz, "hz" in text, label(f"{text[: found.start()]} {text[found.end() :]}"))
