"""Lines cut into short pieces, each of which gets one value."""

import numpy as np
import shapely


def cut(lines: np.ndarray, length_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Equal pieces of each line, as near `length_m` as fits, and the line that each came from."""
    corners, line_of_corner = shapely.get_coordinates(lines, return_index=True)
    # All the lines are laid end to end, a metre apart, so that one number says where a point is.
    first = np.diff(line_of_corner, prepend=-1) > 0
    along = np.cumsum(np.where(first, 1, np.hypot(*np.diff(corners, axis=0, prepend=0).T)))
    starts, ends = along[first], along[np.roll(first, -1)]
    counts = np.maximum(np.round((ends - starts) / length_m), 1).astype(int)
    line = np.repeat(np.arange(len(lines)), counts)
    step = ((ends - starts) / counts)[line]
    begins = starts[line] + step * (np.arange(len(line)) - (np.cumsum(counts) - counts)[line])

    bends = along[~first & ~np.roll(first, -1)]
    stations = np.concatenate([begins, bends, begins + step])
    piece = np.concatenate([np.arange(len(line)), np.searchsorted(begins, bends, "right") - 1, np.arange(len(line))])
    order = np.lexsort([stations, piece])
    points = np.column_stack([np.interp(stations[order], along, axis) for axis in corners.T])
    return shapely.linestrings(points, indices=piece[order]), line


def middles(pieces: np.ndarray) -> np.ndarray:
    return shapely.get_coordinates(shapely.line_interpolate_point(pieces, 0.5, normalized=True))
