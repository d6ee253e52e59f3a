"""What real devices send, with invented levels."""

import json
from datetime import UTC, datetime

import numpy as np

from ml.acoustics.bands import NOMINAL_HZ, a_weights_db, to_db, to_energy

DNMS_HZ = NOMINAL_HZ[13:44]
RAIL_HZ = NOMINAL_HZ[9:42]


def laeq_of_flat(level_db, bands_hz):
    return float(to_db(to_energy(level_db + a_weights_db(bands_hz)).sum()))


def dnms_fields(level_db=40.0, spectra="AZ", suffix=""):
    """A spectrum that is flat when unweighted."""
    laeq_db = laeq_of_flat(level_db, DNMS_HZ)
    fields = {"LAeq": laeq_db, "LA_min": laeq_db - 9, "LA_max": laeq_db + 9}
    for weighting in spectra:
        levels_db = level_db + a_weights_db(DNMS_HZ) * (weighting == "A")
        fields |= {f"L{weighting}eq{band:g}": level for band, level in zip(DNMS_HZ, levels_db, strict=True)}
    return {f"DNMS_noise_{name}{suffix}": f"{level:.2f}" for name, level in fields.items()}


def dnms_json(fields, interval_ms=145_000):
    values = {"SDS_P1": "12.30", **fields, "samples": "812", "interval": str(interval_ms), "signal": "-70"}
    entries = [{"value_type": name, "value": value} for name, value in values.items()]
    return json.dumps({"esp8266id": "1234567", "software_version": "test", "sensordatavalues": entries}).encode()


def dnms_line(end_s, fields=None, node="raspi-1", **more):
    values = ",".join(f"{name}={value}" for name, value in {**(fields or dnms_fields()), **more}.items())
    return f"dnms,node={node} {values}{'' if end_s is None else f' {round(end_s * 1000) * 10**6}'}".encode()


def rail_document(start_s, level_db=40.0, count=80, period_s=0.125, late_s=0.0, **more):
    def date(time_s):
        return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    levels_db = np.resize(level_db, count).tolist()
    return json.dumps(
        {
            "LZeq": levels_db,
            "LAeq": levels_db,
            **{f"{band:g}HZ": levels_db for band in RAIL_HZ},
            "sensitivity": -28.3,
            "date_start": date(start_s + period_s),
            "date_end": date(start_s + count * period_s + late_s),
            "hwa": "020000000001",
            **more,
        }
    ).encode()
