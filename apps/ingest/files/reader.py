"""The one reader: a meter's export, or a table that someone made, to frames."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from apps.ingest.files import table, weighting
from apps.ingest.files.layout import Layout, find_layout
from apps.ingest.files.names import Quantity
from apps.ingest.files.options import Options
from apps.ingest.files.packing import Sheet, sheets
from apps.ingest.files.remarks import NoFramesError, which_one
from apps.ingest.files.rows import MAX_LEVELS, NO_LEVEL, Rows
from apps.ingest.files.timing import Clock, date_order_question, frame_times
from ml.acoustics.bands import c_weights_db
from ml.acoustics.frames import MISSING, US, Frames, join
from ml.errors import InputError, Remark
from ml.errors import gettext_noop as _

NO_TABLE = _("sheets or files with no table of levels")
COARSER = _("coarser tables of the same time")
NOTHING_GIVEN = Options()
_WIDTHS = ("third", "octave", "broadband")


@dataclass(frozen=True)
class Recording:
    frames: Frames
    maker: str
    clock: Clock
    weighting_from: str  # as in `weighting.settle`
    left_out: Counter[str]  # counts of what is not in the frames, by its description
    remarks: list[Remark]

    @property
    def period_us(self) -> int:
        """The usual duration of a frame."""
        return int(np.quantile(self.frames.duration_us[:: len(self.frames) // 10_000 + 1], 0.5, method="higher"))

    def describe(self) -> dict[str, Any]:
        return {
            "layout": self.maker,
            "period_s": self.period_us / US,
            "stamps": "end" if self.clock.marks_end else "start",
            "width": self.frames.width,
            "bands_hz": self.frames.bands_hz,
            "weighting": self.frames.weighting,
            "weighting_from": self.weighting_from,
            "left_out": dict(self.left_out),
        }


def read(path: Path, options: Options = NOTHING_GIVEN, progress: Callable[[int], object] = int) -> Recording:
    """`progress` is given the bytes read so far. Errors name the file."""
    try:
        with path.open("rb") as file:
            return read_stream(file, options, progress)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except InputError as error:
        error.place("%(path)s: %(problem)s", path=path)
        raise


def read_stream(
    file: IO[bytes], options: Options = NOTHING_GIVEN, progress: Callable[[int], object] = int
) -> Recording:
    parts: dict[str, Recording] = {}
    passed_over: list[NoFramesError] = []
    for sheet in sheets(file):
        try:
            part = _read_sheet(sheet, options, lambda: progress(file.tell()))
        except NoFramesError as error:
            passed_over.append(error)
            continue
        except InputError as error:
            if sheet.name:
                error.place(_("In %(sheet)s: %(problem)s"), sheet=sheet.name)
            raise
        if sheet.name == options.only:
            return part
        parts[sheet.name if sheet.name not in parts else f"{sheet.name} ({len(parts) + 1})"] = part
        if sum(part.frames.tenths.size for part in parts.values()) > MAX_LEVELS:
            raise InputError(_("It has more than %(levels)s levels. Split it into several."), levels=f"{MAX_LEVELS:,}")
    if not parts:
        raise min(
            passed_over, key=lambda error: str(error).startswith("No header"), default=NoFramesError(_("It is empty."))
        )
    whole = _joined(parts)
    return replace(whole, left_out=+(whole.left_out + Counter({NO_TABLE: len(passed_over)})))


def _read_sheet(sheet: Sheet, options: Options, advanced: Callable[[], object]) -> Recording:
    head = table.read_head(sheet.text)
    if not "".join(head).strip():
        raise NoFramesError(_("No header was found: there is no table in it."))
    layout = find_layout(head, options.only)
    with tempfile.SpooledTemporaryFile(2**24) as spool:
        rows, ending = Rows(layout, spool, options.only), ""
        for chunk in table.chunks(head, sheet.text, layout.skipped, layout.separator, len(layout.header)):
            rows.add(chunk)
            ending = chunk.text[-2000:]
            advanced()
        layout = layout.given_footer("\n".join(re.findall(r"(?m)^\D.*", ending)))
        times, chosen = rows.take_times()
        start_us, duration_us, clock = frame_times(times, layout, options)
        bands_hz = tuple(layout.levels.bands_hz[column] for column in rows.real_columns())
        letter, reason, remarks = weighting.settle(layout, bands_hz, _misfits_db(rows, layout), options.weighting)

        measured = times["measured"].to_numpy()
        rows.left_out.update(sheet.left_out + Counter({NO_LEVEL: int((~measured).sum())}))
        if not len(kept := np.flatnonzero(measured).astype(np.int32)):
            raise NoFramesError(_("No row has a level."))
        if (start_us[1:] < start_us[:-1]).any():
            kept = kept[start_us[kept].argsort(kind="stable")]
        start_us = start_us[kept]
        duration_us = duration_us[kept] if np.ptp(duration_us) else np.broadcast_to(int(duration_us[0]), len(kept))
        places = np.full(len(measured if chosen is None else chosen), -1, np.int32)
        places[kept if chosen is None else np.flatnonzero(chosen)[kept]] = np.arange(len(kept), dtype=np.int32)
        del kept, times, measured
        frames = Frames(start_us, duration_us, bands_hz, letter, rows.take_levels(places), layout.levels.width)
    if letter == "C":
        weights = np.rint(c_weights_db(bands_hz) * 10).astype(np.int16)
        np.subtract(frames.tenths, weights, out=frames.tenths, where=frames.tenths != MISSING)
        frames = replace(frames, weighting="Z")
        remarks.append(Remark(_("The bands are C-weighted, and that weighting is taken off."), {}))
    if layout.levels.label.quantity == Quantity.SAMPLED:
        remarks.append(Remark(_("The levels are readings at instants, taken as each frame's Leq."), {}))
    return Recording(frames, layout.maker.name, clock, reason, +rows.left_out, clock.remarks + remarks)


def _misfits_db(rows: Rows, layout: Layout) -> dict[str, float]:
    if not rows.samples:
        return {}
    tenths, totals_db = map(np.concatenate, zip(*rows.samples, strict=True))
    columns = rows.real_columns()
    bands_hz = tuple(layout.levels.bands_hz[column] for column in columns)
    return weighting.misfits_db(bands_hz, tenths[:, columns], dict(zip(layout.levels.totals, totals_db.T, strict=True)))


def _joined(parts: dict[str, Recording]) -> Recording:
    """Tables that follow each other make one recording. A meter's summary or broadband log of the same time is left."""

    def detail(name: str) -> tuple[int, int]:
        return _WIDTHS.index(parts[name].frames.width), parts[name].period_us

    if len(parts) == 1:
        return next(iter(parts.values()))
    if any(part.clock.order_open for part in parts.values()):
        raise date_order_question()
    spans_us = {name: part.frames.span_us for name, part in parts.items()}
    taken: list[str] = []
    for name in sorted(parts, key=detail):
        start_us, end_us = spans_us[name]
        shared_us = {other: min(end_us, spans_us[other][1]) - max(start_us, spans_us[other][0]) for other in taken}
        rivals = [other for other in taken if shared_us[other] > min(2 * detail(name)[1], (end_us - start_us) // 2)]
        covered = sum(shared_us[other] for other in rivals) >= 0.9 * (end_us - start_us)
        if rivals and (not covered or any(detail(other) == detail(name) for other in rivals)):
            raise which_one("It holds several tables of the same time", parts)
        taken += [name] * (not rivals)
    chosen = [parts[name] for name in taken]
    if len({(p.frames.bands_hz, p.frames.weighting, p.frames.width, p.clock.kind) for p in chosen}) > 1:
        raise which_one("It holds tables with different bands or clocks", parts)
    left_out = sum((part.left_out for part in chosen), Counter({COARSER: len(parts) - len(chosen)}))
    remarks = {str(remark): remark for part in chosen for remark in part.remarks}
    return replace(
        chosen[0],
        frames=join(part.frames for part in chosen)[0] if len(chosen) > 1 else chosen[0].frames,
        left_out=left_out,
        remarks=list(remarks.values()),
    )
