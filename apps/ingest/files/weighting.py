"""Whether a file's bands are A-weighted, by what it says and by its own broadband level."""

import numpy as np

from apps.ingest.files.layout import Layout
from apps.ingest.files.makers import PLAIN
from apps.ingest.files.remarks import NoFramesError, OpenQuestionError, which_one
from ml.acoustics.bands import Bands, a_weights_db, to_db, to_energy
from ml.acoustics.frames import MISSING
from ml.errors import Remark
from ml.errors import gettext_noop as _

SURE_DB, NEAR_DB = 0.5, 1.5  # a meter's bands add up to within 0.15 dB of its total, and octaves less well


def misfits_db(bands_hz: Bands, tenths: np.ndarray, totals_db: dict[str, np.ndarray]) -> dict[str, float]:
    """For each weighting that the bands may have, how far their sum typically is from the broadband level."""
    energy = np.where(tenths == MISSING, 0, to_energy(tenths / 10))
    for total in ("A", "Z"):
        if total in totals_db and (known := (totals_db[total] > 0) & (totals_db[total] < 200)).any():
            gains = {own: to_energy(((total == "A") - (own == "A")) * a_weights_db(bands_hz)) for own in "AZ"}
            return {own: float(np.median(np.abs(to_db(energy @ gains[own]) - totals_db[total])[known])) for own in "AZ"}
    return {}


def settle(
    layout: Layout, bands_hz: Bands, misfits: dict[str, float], given: str | None
) -> tuple[str, str, list[Remark]]:
    """The weighting; what told it: `names`, `broadband`, `option` or `layout`; and any remarks."""
    if layout.levels.width == "broadband":
        return _of_broadband(layout, given)
    if (said := layout.weighting) == "C":
        return "C", "names", []
    best, other = sorted(misfits, key=misfits.__getitem__) or ("", "")
    shown = best if misfits and misfits[best] <= NEAR_DB and misfits[other] > 2 * misfits[best] + 0.1 else None
    sure = shown if shown and misfits[shown] <= SURE_DB else None
    if layout.levels.choices and misfits and misfits[best] > NEAR_DB:
        raise which_one(
            f"The bands hold only a part of the sound, and miss the broadband level by {misfits[said or best]:.0f} dB. "
            "Either that column or the bands can be read",
            layout.levels.choices,
        )
    if said and sure and said != sure and misfits[said] > SURE_DB:
        if not given:
            raise _question(
                f"The bands are named {said}-weighted, but add up to the broadband level only as {sure}-weighted."
            )
        said = sure = None
    told = {"names": said, "broadband": sure, "option": given, "near": shown, "layout": layout.maker.weighting}
    reason, weighting = next(((reason, letter) for reason, letter in told.items() if letter), ("layout", None))
    if weighting is None and a_weights_db(bands_hz).any():
        raise _question(
            "Nothing says whether the bands are A-weighted or unweighted (Z)"
            + (", and the broadband level does not tell." if misfits else ".")
        )
    weighting, remarks = weighting or "Z", []
    if given and given != weighting:
        text = _("The file itself shows that its bands are %(weighting)s-weighted, so they are read as that.")
        remarks.append(Remark(text, {"weighting": weighting}))
    if misfits and misfits[weighting] > NEAR_DB:
        text = _("The broadband column is %(difference)s dB from the sum of the bands. The bands are used.")
        remarks.append(Remark(text, {"difference": round(misfits[weighting], 1)}))
    elif reason == "layout" and layout.maker is PLAIN and layout.header[0] not in ("time", "time_s"):
        remarks.append(Remark(_("The bands are taken as unweighted, as in a plain frames file."), {}))
    return weighting, "broadband" if reason == "near" else reason, remarks


def _of_broadband(layout: Layout, given: str | None) -> tuple[str, str, list[Remark]]:
    if layout.weighting:
        return "A", "names", []
    if not given:
        raise _question(f"Nothing says whether the column {layout.header[layout.levels.indices[0]]!r} is A-weighted.")
    if given != "A":
        raise NoFramesError(_("With no bands, only an A-weighted level can be used."))
    return "A", "option", []


def _question(problem: str) -> OpenQuestionError:
    return OpenQuestionError(f"{problem} Say which with --weighting A or Z.", "weighting", "AZ")
