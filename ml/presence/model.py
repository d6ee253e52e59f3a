"""The trained model as the workers run it: an ONNX graph and its card, with no torch."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ml.acoustics.bands import STANDARD_HZ, to_db
from ml.acoustics.frames import US
from ml.acoustics.grid import Window, on_grid
from ml.errors import InputError
from ml.presence.context import AHEAD_S, PAST_S, SLOTS
from ml.sources import SOURCES

SHIPPED = Path(__file__).parent.parent / "weights"
GRAPH, CARD, CHECKPOINT = "presence.onnx", "model.json", "presence.pt"
BATCH_S = 256  # of input in one call, so that its tensors stay in the processor's cache


class Hearing(NamedTuple):
    energy: np.ndarray  # (seconds, 29), unweighted; NaN where nothing was measured
    presence: np.ndarray  # (seconds, sources), probabilities
    shares: np.ndarray  # (seconds, stems, 29), of each band's energy


class Model:
    def __init__(self, source: Path | tuple[bytes, bytes]) -> None:
        """From its folder, or from the bytes of its graph and its card."""
        if isinstance(source, Path):
            self.folder = source
            try:
                source = (source / GRAPH).read_bytes(), (source / CARD).read_bytes()
            except OSError as error:
                raise InputError(f"{source} is not a model's folder: {error.filename} cannot be read.") from None
        self.files = source
        self.card: dict[str, Any] = json.loads(source[1])
        self.number = int(hashlib.sha256(b"".join(source)).hexdigest()[:8], 16)
        self.reported = np.array([source in self.card["sources"] for source in SOURCES])

    @property
    def version(self) -> str:
        return version_name(self.number)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # more workers scale better than more threads
        options.enable_mem_pattern = False  # it would keep a plan for every length of input
        return onnxruntime.InferenceSession(self.files[0], options, providers=["CPUExecutionProvider"])

    def run(self, levels_db: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Presence and shares for (batch, PAST_S + seconds + AHEAD_S, slots, 29) levels."""
        step = max(BATCH_S // levels_db.shape[1], 1)
        parts = [
            self._session.run(None, {"levels_db": levels_db[i : i + step]}) for i in range(0, len(levels_db), step)
        ]
        presence, shares = (np.concatenate(outputs) for outputs in zip(*parts, strict=True))
        return presence, shares

    def hear(self, windows: Sequence[Window]) -> list[Hearing]:
        """What sounds in each second of each window. Windows of one length go through the graph together."""
        by_length = defaultdict(list)
        for index, window in enumerate(windows):
            by_length[window.end_s - window.start_s].append(index)
        heard: dict[int, Hearing] = {}
        for length, indices in by_length.items():
            cells = (PAST_S + length + AHEAD_S) * SLOTS
            energy = np.stack(
                [on_grid(windows[i].runs, (windows[i].start_s - PAST_S) * US, cells, US // SLOTS) for i in indices]
            ).reshape(len(indices), -1, SLOTS, len(STANDARD_HZ))
            inner = energy[:, PAST_S:-AHEAD_S]
            with np.errstate(invalid="ignore"):
                means = np.fmax(inner, 0).sum(axis=2) / (inner > 0).sum(axis=2, dtype=np.float32)
            heard.update(zip(indices, map(Hearing, means, *self.run(to_db(energy))), strict=True))
        return [heard[index] for index in range(len(windows))]


def version_name(number: int) -> str:
    return f"presence-{number:08x}"


@cache
def current_model() -> Model:
    """The model in the folder that TIERCE_MODEL names, or else the shipped one."""
    return Model(Path(os.environ.get("TIERCE_MODEL") or SHIPPED))
