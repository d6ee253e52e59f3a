"""How far the presence model looks. A second's result depends on nothing outside this span."""

import numpy as np

PAST_S = 16
AHEAD_S = 2
SLOTS = 8  # inputs in a second


def pad_context(levels_db: np.ndarray) -> np.ndarray:
    """(frames, bands) at 125 ms to the model's input, for a scene with nothing measured around it."""
    padding = (PAST_S * SLOTS, AHEAD_S * SLOTS + -len(levels_db) % SLOTS)
    padded = np.pad(levels_db.astype(np.float32), (padding, (0, 0)), constant_values=np.nan)
    return padded.reshape(-1, SLOTS, levels_db.shape[1])
