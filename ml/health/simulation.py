"""Simulated networks with known microphone faults: `python -m ml.health.simulation` scores the drift check on them."""

import numpy as np

from ml.health.drift import DAYS, OCTAVES_HZ, find_drift

# What a fault adds to each octave, from 63 Hz to 8 kHz.
FAULTS_DB = {
    "Gain down by 3 dB": np.full(8, -3.0),
    "Gain down by 6 dB": np.full(8, -6.0),
    "Gain up by 6 dB": np.full(8, 6.0),
    "Blocked port: 3, 7 and 12 dB less from 2 kHz": np.array([0, 0, 0, 0, -1, -3, -7, -12.0]),
    "Lost windscreen: 10, 7 and 3 dB more to 250 Hz": np.array([10, 7, 3, 1, 0, 0, 0, 0.0]),
}
# What happens to the whole town in the last ten days. Each place takes 40 to 160 % of it.
SPELLS_DB = {
    "Ordinary weeks": np.zeros(8),
    "Ten days of rain": np.array([0, 0, 1, 1, 3, 5, 8, 10.0]),
    "Ten days of snow": np.array([-2, -3, -4, -6, -7, -8, -8, -8.0]),
    "Ten days of gales": np.array([10, 7, 4, 2, 1, 1, 2, 2.0]),
    "Holidays": np.full(8, -3.0),
}


def town(seed: int, sensors: int = 40, spell: str = "Ordinary weeks") -> tuple[np.ndarray, np.ndarray]:
    """Sound microphones: their days (sensors, days, octaves) in dB, and their positions."""
    rng = np.random.default_rng(seed)
    day, octaves = np.arange(DAYS), len(OCTAVES_HZ)

    def shared(when: np.ndarray, effect_db: np.ndarray) -> np.ndarray:
        return rng.uniform(0.4, 1.6, (sensors, 1, 1)) * when[:, None] * effect_db

    days = rng.normal(55, 6, (sensors, 1, 1)) - 2.5 * np.arange(octaves) + rng.normal(0, 2, (sensors, 1, octaves))
    days = days + rng.normal(-2, 2, (sensors, 1, 1)) * (day % 7 >= 5)[:, None]  # some places wake at weekends
    days += shared(rng.random(DAYS) < 0.25, SPELLS_DB["Ten days of rain"] * 0.6)
    days += shared(rng.random(DAYS) < 0.15, SPELLS_DB["Ten days of gales"] * 0.6)
    days += shared(day / DAYS, np.array([0, 0, 0, 0, 0, 1, 3, 2.0]))  # birds, as spring comes
    days += shared(day >= DAYS - 10, SPELLS_DB[spell])
    wander = np.zeros((sensors, DAYS))  # each place's own busier and calmer weeks
    for index in range(1, DAYS):
        wander[:, index] = 0.7 * wander[:, index - 1] + rng.normal(0, 0.5, sensors)
    days += wander[..., None] + rng.normal(0, 0.8, (sensors, DAYS, 1)) + rng.normal(0, 0.7, days.shape)
    days += (rng.random((sensors, DAYS, 1)) < 0.04) * rng.exponential(6, (sensors, DAYS, 1))  # a fair, a drill
    days[rng.random((sensors, DAYS)) < 0.05] = np.nan
    return days, rng.uniform(-0.02, 0.02, (sensors, 2)) + np.array([-3.36, 47.75])


def false_alarms(seeds: range, spell: str, sensors: int = 40) -> float:
    """The share of sound microphones that are flagged."""
    return float(np.mean([find_drift(*town(seed, sensors, spell)).verdicts() > 1 for seed in seeds]))


def detections(seeds: range, fault: str, *, gradual: bool = False) -> float:
    """The share of faults found, in one sensor in ten: a week old, or grown evenly over six weeks."""
    age = np.arange(DAYS) - DAYS + 1
    grown = np.clip(1 + age / 42, 0, 1) if gradual else age > -7
    found = []
    for seed in seeds:
        days, positions = town(seed)
        days[::10] += grown[:, None] * FAULTS_DB[fault]
        found.append(find_drift(days, positions).verdicts()[::10] > 1)
    return float(np.mean(found))


def main() -> None:
    seeds = range(1000, 1100)  # the thresholds were chosen on others
    print("| Sound microphones flagged | 40 sensors | 5 sensors |\n|---|--:|--:|")
    for spell in SPELLS_DB:
        print(f"| {spell} | {false_alarms(seeds, spell):.1%} | {false_alarms(range(1000, 1800), spell, 5):.1%} |")
    print("\n| Faults found | A week after | Grown over six weeks |\n|---|--:|--:|")
    for fault in FAULTS_DB:
        print(f"| {fault} | {detections(seeds, fault):.0%} | {detections(seeds, fault, gradual=True):.0%} |")


if __name__ == "__main__":
    main()
