"""The five kinds of place of the thesis (Gontier 2020, appendix A)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Activity:
    """How a source shows in a place. Pairs are a mean and a standard deviation."""

    probability: float
    ratio_db: tuple[float, float] = (0, 0)  # to the background
    interval_s: tuple[float, float] = (0, 0)  # between events


@dataclass(frozen=True)
class Ambiance:
    level_db: tuple[float, float]  # of the background, A-weighted; our estimate, as the appendix gives none
    hum_db: tuple[float, float]  # distant traffic over the sounds that have no name; ours too
    backgrounds: dict[str, Activity]
    events: dict[str, Activity]


def _by_source(traffic: Activity, voices: Activity, birds: Activity) -> dict[str, Activity]:
    return {"traffic": traffic, "voices": voices, "birds": birds}


A = Activity
AMBIANCES = {
    "quiet_street": Ambiance(
        (47, 5),
        (-16, 8),
        _by_source(A(1), A(0.61, (-2.56, 5.92)), A(0.18, (-4.41, 6.72))),
        _by_source(
            A(0.83, (7.79, 4.63), (39.97, 10.41)), A(0.93, (-4.75, 1.5), (16, 6)), A(0.8, (4.71, 2.86), (25, 6))
        ),
    ),
    "noisy_street": Ambiance(
        (60, 3),
        (6, 5),
        _by_source(A(1), A(0.75, (-3.9, 2.11)), A(0.04, (-11.63, 0))),
        _by_source(A(1, (3.26, 3.43), (22.6, 10.28)), A(0.87, (-7, 1.5), (21, 6)), A(0.59, (-0.43, 2.57), (35, 6))),
    ),
    "very_noisy_street": Ambiance(
        (69, 3),
        (12, 5),
        _by_source(A(1), A(0.56, (-3.92, 1.02)), A(0)),
        _by_source(A(1, (2.33, 2.67), (11.47, 9.24)), A(0.53, (-8.67, 1.5), (27, 6)), A(0.52, (-1.5, 1.5), (40, 6))),
    ),
    "park": Ambiance(
        (44, 5),
        (-18, 8),
        _by_source(A(0.6), A(0.75, (2.61, 3.83)), A(1, (3, 6.6))),
        _by_source(A(0.48, (3, 2.33), (45.47, 6)), A(0.9, (-6.5, 1.5), (12, 6)), A(1, (0, 2.5), (20, 11.85))),
    ),
    "square": Ambiance(
        (53, 5),
        (-12, 8),
        _by_source(A(1), A(1, (4.5, 4)), A(0.7, (-8, 5))),
        _by_source(A(0.7, (4.5, 3), (40, 7)), A(1, (-6, 1.5), (10, 6)), A(0.9, (3, 3), (22, 9))),
    ),
}
