"""The sound sources that Tierce tells apart."""

# Stored summaries index their columns by this order, so a new source goes last.
SOURCES = (
    "traffic",
    "voices",
    "birds",
    "construction",
    "siren",
    "horn",
    "rail",
    "aircraft",
    "music",
    "dog",
    "bell",
    "rain",
    "wind",
)
MAIN_SOURCES = SOURCES[:3]
# All the energy of a scene belongs to one of these; `other` is whatever has no name.
STEMS = (*SOURCES, "other")
