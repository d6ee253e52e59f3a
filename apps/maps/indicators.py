"""What the map can colour by. The switch, the legend and the markers all read this."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Indicator:
    key: str  # a property of the GeoJSON
    label: str
    unit: str
    explanation: str
    low: float
    high: float
    colours: tuple[str, ...]  # evenly from `low` to `high`; lightness changes one way, for colour-blind readers
    factor: float = 1  # from the property to what is shown
    digits: int = 0


def _presence(source: str, colours: tuple[str, ...]) -> Indicator:
    explanation = f"The share of the time in which {source} can be heard."
    return Indicator(f"presence_{source}", source.capitalize(), "%", explanation, 0, 100, colours, factor=100)


INDICATORS = (
    Indicator(
        "pleasantness",
        "Pleasantness",
        "/ 10",
        "How a passer-by would rate the sound, from unpleasant (0) to pleasant (10).",
        0,
        10,
        ("#3b0f45", "#5d3a86", "#3f7aa0", "#3db392", "#a6dd6c", "#f4f3a1"),
        digits=1,
    ),
    Indicator(
        "laeq_db",
        "Noise level",
        "dB(A)",
        "The average sound level, weighted as the ear hears it (LAeq).",
        30,
        80,
        ("#fdf6d3", "#fbd07a", "#f3924d", "#d5504a", "#932462", "#43124f"),
    ),
    _presence("traffic", ("#fff3e8", "#fbbf8b", "#e8793a", "#b3450f", "#6b2405")),
    _presence("voices", ("#f1f3ff", "#b7c2f5", "#7b86e0", "#4c4db3", "#292466")),
    _presence("birds", ("#effaf0", "#a9e0b8", "#52b888", "#17845f", "#064a39")),
)
