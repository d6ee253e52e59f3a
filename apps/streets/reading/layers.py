from dataclasses import dataclass
from typing import Any

import numpy as np

MAX_SHAPES = 500_000  # of one site
MAX_VERTICES = 10_000_000  # of one loading
MAX_BYTES = 2 * 2**30  # once unpacked


@dataclass
class Layer:
    """Features as their file has them."""

    name: str
    geometries: np.ndarray  # of shapely, None where a feature has none
    fields: dict[str, dict[int, Any]]  # by name in lower case, then by the number of each feature that has a value
    crs: str | None
    credit: str = ""
    is_osm: bool = False  # then only tags say what a feature is, and most are nothing that is drawn
