"""Rollups, each made from those of the next smaller unit. The caller holds the sensors' locks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from apps.soundscape import codec, spectra, stored
from apps.soundscape.history import calendar_of
from apps.soundscape.models import Latest
from apps.soundscape.stored import Period
from ml.indicators.calendar import MONTH, QUARTER, SLICED, SLICES, STRETCH, UNITS, WEEK, Calendar
from ml.indicators.clock import QUARTER_S
from ml.indicators.tally import Tallies, adding

BATCH = 192  # of units at once
COLUMNS = (*stored.TALLY, "spectrum")


def roll(states: dict[int, Latest], changed: Iterable[Period]) -> None:
    """Tally again the units that are over, and that hold any of these seconds."""
    over = [(key, start_s, min(end_s, states[key].rolled_s)) for key, start_s, end_s in changed]
    quarters = [
        (key, quarter, quarter + QUARTER_S)
        for key, start_s, end_s in stored.merged(over, QUARTER_S)
        for quarter in range(start_s, end_s, QUARTER_S)
    ]
    for first in range(0, len(quarters), BATCH):
        _write_quarters(quarters[first : first + BATCH])
    add_up(states, quarters)


def add_up(states: dict[int, Latest], quarters: Iterable[Period]) -> None:
    """Make the larger units that hold these quarters."""
    by_calendar = defaultdict(list)
    for quarter in quarters:
        by_calendar[calendar_of(states[quarter[0]].timezone, states[quarter[0]].periods)].append(quarter)
    for calendar, periods in by_calendar.items():
        for unit in UNITS[1:]:
            around = {(key, *calendar.around(unit, start_s)) for key, start_s, _ in periods}
            periods = sorted(period for period in around if period[2] <= states[period[0]].rolled_s)
            for first in range(0, len(periods), BATCH):
                _write_totals(calendar, unit, periods[first : first + BATCH])


def _write_quarters(quarters: list[Period]) -> None:
    """They know no time of day, so they outlast a change of their site's zone or periods."""
    tallies = stored.tally_seconds(quarters)
    rows = np.flatnonzero(_has_data(tallies))
    sums = np.zeros((len(quarters), np.prod(codec.SPECTRUM)))
    sums[rows] = spectra.from_frames([quarters[row] for row in rows])
    bare = rows[~sums[rows].any(axis=1)]  # where a site keeps summaries only, nothing else has the spectrum
    run, _, (kept,) = stored.read_rollups([(*quarters[row], QUARTER) for row in map(int, bare)], ["spectrum"])
    sums[bare[run]] = codec.unpack_spectra(kept)
    write([(key, QUARTER, start_s) for key, start_s, _ in quarters], tallies, sums)


def _write_totals(calendar: Calendar, unit: str, periods: list[Period]) -> None:
    slices = [str(number) for number in range(SLICES)]
    parts = {WEEK: [STRETCH], MONTH: [WEEK + name for name in slices]}.get(unit, [UNITS[UNITS.index(unit) - 1]])
    run, start_s, blobs = stored.read_rollups([(*period, part) for period in periods for part in parts], COLUMNS)
    owner, own_slice = run // len(parts), run % len(parts) if unit == MONTH else calendar.slices(start_s)
    names = [unit, *(unit + name for name in slices if unit in SLICED)]
    rows, into = np.arange(len(run)), owner * len(names)
    if unit in SLICED:
        rows, into = np.tile(rows, 2), np.append(into, into + 1 + own_slice)
    keys = [(key, name, start_s) for key, start_s, _ in periods for name in names]
    tallies = codec.unpack_tallies(*blobs[:-1]).placed(own_slice % 3).added(rows, into, len(keys))
    write(keys, tallies, adding(rows, into, (len(keys), len(run))) @ spectra.counted(blobs[0], blobs[-1]))


def write(keys: Sequence[tuple[int, str, int]], tallies: Tallies, sums: np.ndarray) -> None:
    """A rollup for each sensor, unit and start; or none, where it has no data."""
    there = _has_data(tallies)
    rows = zip(keys, codec.pack_tallies(tallies), codec.pack_spectra(sums), there, strict=True)
    kept = [(*key, *tally, spectrum) for key, tally, spectrum, has_data in rows if has_data]
    stored.upsert("soundscape_rollup", ("sensor_id", "unit", "start_s"), COLUMNS, kept)
    stored.delete_rollups([keys[row] for row in np.flatnonzero(~there).tolist()])


def _has_data(tallies: Tallies) -> np.ndarray:
    return np.asarray(tallies.vectors.any(axis=1))
