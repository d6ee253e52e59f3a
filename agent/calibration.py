"""How loud full scale is for an input: found with a calibrator or beside a meter, and kept in the state folder."""

import json
import os
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from agent.audio import Audio
from agent.measuring import is_clipped
from ml.acoustics.bands import Bands, a_weights_db, to_db, to_energy
from ml.acoustics.filterbank import PERIOD_S, FilterBank
from ml.errors import InputError

FULL_SCALE_DB = (40, 160)
TONE_S = 4
TONE_SHARE = 0.95  # of the energy, in the tone's band and its two neighbours
TONE_SPREAD_DB = 0.3
_HEADROOM_DB = 100  # keeps faint bands over the filter bank's floor


def listen(audio: Audio, length_s: float, progress: Callable[[float], object]) -> tuple[Bands, np.ndarray]:
    """The bands, and (frames, bands) of their energy, where full scale is 1."""
    bank, pieces, heard_s = FilterBank(audio.rate_hz, _HEADROOM_DB), [], 0.0
    for samples, _ in audio.blocks:
        if is_clipped(samples):
            raise InputError("The input is clipped. Lower its gain, and try again.")
        pieces.append(bank.feed(samples))
        progress(len(pieces[-1]) * PERIOD_S)
        if (heard_s := heard_s + len(pieces[-1]) * PERIOD_S) >= length_s:
            break
    if heard_s < 1:
        raise InputError("Calibration needs at least a second of audio.")
    levels_db = np.vstack(pieces)[4:]  # the filters ring as they start
    if levels_db.max() < -40:
        raise InputError("The input is silent. Is it muted, or is access to it refused?")
    return bank.bands_hz, to_energy(levels_db - _HEADROOM_DB)


def by_calibrator(bands_hz: Bands, energy: np.ndarray, level_db: float) -> tuple[float, float]:
    """Full scale in dB, and the band of the tone."""
    band = int(energy.mean(axis=0).argmax())
    if energy[:, max(band - 1, 0) : band + 2].sum() < TONE_SHARE * energy.sum():
        raise InputError("No clear tone was heard. Is the calibrator switched on, and sealed on the microphone?")
    if (spread_db := np.ptp(to_db(energy[:, band]))) > TONE_SPREAD_DB:
        raise InputError(
            f"The tone varied by {spread_db:.1f} dB. Hold the calibrator still, and switch off any automatic gain "
            "or noise suppression."
        )
    return _plausible(level_db - to_db(energy[:, band].mean())), bands_hz[band]


def by_meter(bands_hz: Bands, energy: np.ndarray, laeq_db: float) -> float:
    return _plausible(laeq_db - to_db(energy.mean(axis=0) @ to_energy(a_weights_db(bands_hz))))


def save(folder: Path, name: str, full_scale_db: float) -> None:
    known = _read(folder) | {name: {"full_scale_db": full_scale_db, "date": date.today().isoformat()}}
    with (draft := folder / "calibration.part").open("w") as file:
        json.dump(known, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / "calibration.json")


def load(folder: Path, name: str) -> float | None:
    """Another microphone's calibration would give wrong levels, so each input has its own."""
    return _read(folder).get(name, {}).get("full_scale_db")


def _read(folder: Path) -> dict[str, Any]:
    path = folder / "calibration.json"
    try:
        known = json.loads(path.read_bytes()) if path.exists() else {}
        for entry in known.values():
            _plausible(entry["full_scale_db"])
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError(f"{path} is damaged. Delete it, and calibrate again.") from None
    return known


def _plausible(full_scale_db: Any) -> float:
    if not FULL_SCALE_DB[0] <= full_scale_db <= FULL_SCALE_DB[1]:
        raise InputError(f"That puts full scale at {full_scale_db:.0f} dB, which no microphone has. Check the level.")
    return round(float(full_scale_db), 2)
