"""The usual scores of sound event detection, from the `sed_scores_eval` library."""

import warnings

import numpy as np

from ml.evaluation.report import Cell
from ml.sources import MAIN_SOURCES


def detection_scores(probabilities: list[np.ndarray], blocks: list[np.ndarray]) -> dict[str, Cell]:
    """Segments are 1 s. An event's onset may be 1 s off, and its end 1 s or a fifth of its length.

    PSDS asks for half of a detection and of an event to overlap, and allows 100 false events an hour.
    """
    with warnings.catch_warnings(action="ignore"):
        from sed_scores_eval import collar_based, intersection_based, segment_based
        from sed_scores_eval.base_modules.scores import create_score_dataframe

        scores, truth, durations_s = {}, {}, {}
        for number, (found, rows) in enumerate(zip(probabilities, blocks, strict=True)):
            name, seconds = str(number), min(int(rows[-1, 1]), len(found))
            scores[name] = create_score_dataframe(
                found[:seconds, :3].astype(float), np.arange(seconds + 1.0), list(MAIN_SOURCES)
            )
            truth[name], durations_s[name] = _events(rows, seconds), float(seconds)
        segments = {"segment_length": 1.0, "threshold": 0.5}
        collars = {"onset_collar": 1.0, "offset_collar": 1.0, "offset_collar_rate": 0.2}
        overlaps = {"dtc_threshold": 0.5, "gtc_threshold": 0.5, "alpha_st": 0.0, "max_efpr": 100.0}
        return {
            "Segment F1": float(segment_based.fscore(scores, truth, durations_s, **segments)[0]["macro_average"]),
            "Error rate": float(segment_based.error_rate(scores, truth, durations_s, **segments)[0]["macro_average"]),
            "Event F1": float(collar_based.fscore(scores, truth, 0.5, **collars)[0]["macro_average"]),
            "PSDS": float(intersection_based.psds(scores, truth, durations_s, **overlaps)[0]),
        }


def _events(rows: np.ndarray, end_s: int) -> list[tuple[float, float, str]]:
    return [
        (float(rows[first, 0]), float(min(rows[after - 1, 1], end_s)), source)
        for source, heard in zip(MAIN_SOURCES, rows[:, 2:].T, strict=True)
        for first, after in np.flatnonzero(np.diff(heard, prepend=0, append=0)).reshape(-1, 2)
        if rows[first, 0] < end_s
    ]
