"""A recording to a plain frames file."""

from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from apps.ingest.files.writing import write_header, write_rows
from ml.acoustics.filterbank import PERIOD_S, FilterBank
from ml.errors import InputError

BLOCK_S = 10


def write_frames(audio: Path, out: Path, full_scale_db: float, channel: int, bar: Any) -> int:
    """Returns the number of frames. `out` is replaced only once all of them are written."""
    draft, count = out.with_name(f".{out.name}.part"), 0
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with soundfile.SoundFile(audio) as sound, draft.open("w") as file:
            if channel >= sound.channels:
                raise InputError(f"{audio} has no channel {channel + 1}.")
            bank, bar.total = FilterBank(sound.samplerate, full_scale_db), sound.frames / sound.samplerate
            write_header(file, bank.bands_hz)
            while len(block := sound.read(BLOCK_S * sound.samplerate, always_2d=True)[:, channel]):
                if not np.isfinite(block).all():
                    raise InputError(f"{audio} holds samples that are not numbers.")
                levels_db = bank.feed(block)
                write_rows(file, levels_db, PERIOD_S, first=count)
                count += len(levels_db)
                bar.update(len(block) / sound.samplerate)
        if not count:
            raise InputError(f"{audio} is shorter than one frame of {PERIOD_S} s.")
        draft.replace(out)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{audio} cannot be read as audio: {error.error_string}") from None
    finally:
        draft.unlink(missing_ok=True)
    return count
