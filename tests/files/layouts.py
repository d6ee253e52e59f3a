"""One invented measurement, written as each meter writes it."""

import io
import json
import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl

from ml.acoustics.bands import NOMINAL_HZ, a_weights_db, to_db, to_energy

BANDS = NOMINAL_HZ[14:42]  # 25 Hz to 12.5 kHz
COUNT = 8
Z = (np.linspace(62, 31, len(BANDS)) + np.random.default_rng(6).normal(0, 2, (COUNT, len(BANDS)))).round(1)
A = (Z + a_weights_db(BANDS)).round(1)
LAEQ = to_db(to_energy(A).sum(axis=1)).round(1)
START = datetime(2025, 3, 13, 23, 59, 56)  # so that it runs through midnight
TIMES = [START + timedelta(seconds=second) for second in range(COUNT + 1)]
ROWS = list(zip(TIMES, TIMES[1:], LAEQ, Z, A, strict=False))
NUMBERS = [f"{band:g}" for band in BANDS]
IN_HZ = [f"{band:g} Hz" if band < 1000 else f"{band / 1000:g} kHz" for band in BANDS]


def table(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
    book.save(data := io.BytesIO())
    return data.getvalue()


def _xl2(title, rows, footer="", zone=""):
    padded = table((["", *(f"{cell!s:<10}" for cell in row)] for row in rows), "\t")
    setup = f"# Hardware Configuration\n\tDevice Info:\tXL2\n{zone}\n# Time\n\tStart:\t{START:%F, %T}\n"
    return f"XL2 Logging:\t\tx\n-----\n\n{setup}\n# {title}\n{padded}\n{footer}#CheckSum\n\t0123ABCD\n"


def xl2_log(firmware=4, zone=""):
    above = [["", "", "", "", *["LZeq_dt"] * len(BANDS)]] * (firmware == 4)
    header = [
        ["Date", "Time", "Timer", "Band [Hz]", *NUMBERS],
        ["[YYYY-MM-DD]", "[hh:mm:ss]", "[hh:mm:ss]", "", "[dB]"],
    ]
    rows = [[f"{end:%F}", f"{end:%T}", "00:00:09", "", *z] for _, end, _, z, _ in ROWS]
    whole = "# RTA LOG Results over the whole log period\n" + table([["", *rows[-1][:4], *Z[0] + 20]], "\t")
    return _xl2("RTA LOG Results" + " LZeq_dt" * (firmware == 3), above + header + rows, whole, zone)


def xl2_broadband_log():
    header = [
        ["Date", "Time", "Timer", "LAeq", "LAeq_dt", 'LAeq5"', "LAFmax_dt"],
        ["[YYYY-MM-DD]", "[hh:mm:ss]", "", "[dB]"],
    ]
    return _xl2(
        "Broadband LOG Results",
        header + [[f"{end:%F}", f"{end:%T}", "00:00:09", 40, laeq, "-.-", 90] for _, end, laeq, _, _ in ROWS],
    )


def xl2_report():
    above = ["Start", "", "Stop", "", "", *np.repeat(["LZFmax", "LZeq", "LZF90.0%"], len(BANDS))]
    rows = [[f"{t:%F}", f"{t:%T}", f"{end:%F}", f"{end:%T}", "", *z + 9, *z, *z - 9] for t, end, _, z, _ in ROWS]
    return _xl2("RTA Results", [above, ["Date", "Time", "Date", "Time", "Band [Hz]", *NUMBERS * 3], *rows])


def bk(names=None, levels=Z):
    names = names or [f"LZeq {name.replace(' ', '')}" for name in IN_HZ]
    rows = [
        ["Quay", f"{t:%d/%m/%Y %T}", "00:00:01", *(f"{x:.2f}".replace(".", ",") for x in row), ""]
        for t, row in zip(TIMES, levels, strict=False)
    ]
    return table([["Project Name", "Start Time", "Elapsed Time", *names, ""], *rows], "\t").replace("\n", "\r\n")


def bk_broadband():
    return bk(
        ["LAeq", "LAF1,0", "LAF10,0", "LAF50,0", "Loudness_Level", "Marker8", "Marker10", "Time"],
        [[laeq, 70, 60, 50, 40, 0, 0, 0] for laeq in LAEQ],
    )


def larson_davis():
    header = [
        "  Record Type  ",
        "  Date/Time  ",
        "LAeq",
        "LApk",
        "Battery (%)",
        *(f"1/3 LAeq {band}" for band in BANDS),
        "Markers",
    ]
    rows = [["Start" * (t == START), f"{t:%F  %T}", laeq, 90, 97, *a, ""] for t, _, laeq, _, a in ROWS]
    return table([header, *rows, ["Stop", f"{TIMES[-1]:%F  %T}", *[""] * (len(header) - 2)]])


def svantek():
    block = [*(f"{name} Hz" for name in NUMBERS), "Total A"]
    return table(
        [
            ["L1"],
            [],
            ["", "measure_time", "P1 (A Lin)", "P1 (A Fast)", *["1/3 Octave"] * 2 * len(block), "P1 Histogram_31.3dB"],
            [
                "",
                "",
                "LAeq(SR) [dB]",
                "LAV(SR) [dB]",
                *np.repeat(["1/3 Oct LZmax (SR) [dB]", "1/3 Oct LZeq (SR) [dB]"], len(block)),
                "",
            ],
            ["Start date & time", "", "", "", *block * 2, ""],
            *([t, 1, laeq, 532.48, *z + 9, 80, *z, laeq, 3] for t, _, laeq, z, _ in ROWS),
        ]
    )


def norsonic():
    header = [
        COUNT,
        None,
        "Markers",
        "LAeq [dB]",
        *(f"{kind} {name}  (1/3) [dB]" for kind in ("Lfeq", "LfFmax") for name in IN_HZ),
    ]
    rows = [[number, t, "Battery;Stop", laeq, *z, *z + 9] for number, (t, _, laeq, z, _) in enumerate(ROWS)]
    return workbook(
        overview=[["Name", "Start Time", "Duration", "Unit"], ["One", f"{START:%d/%m/%Y %T}", "00:00:04.000", "dB"]],
        totals=[["Start Time", f"{START:%d/%m/%Y %T}"], ["LAeq", 55.5, "dB"], ["20 Hz", 40.1, 44.2]],
        one=[["One", 60, None, "Profile"], header, *rows[:4]],
        two=[["Two", 60, None, "Profile"], header, *rows[4:]],
    )


def fusion():
    rows = [[f"{t:%T}", laeq, 0.0, "", *z, "", *z - 3, 0.0] for t, _, laeq, z, _ in ROWS]
    header = ["Time", "LAeq", "LAFeqT", "LFeq 1/3", *IN_HZ, "LF 1/3", *IN_HZ, "Wind Speed"]
    return table(
        [["FUSION", 1, "", "Latitude", "47° 00' 00.00 N", "", f"{START:%Y/%m/%d}"], header, *rows], ";"
    ).encode("cp1252")


def openoise_2018():
    return table(
        [["DataTime     ", "dB(A)", *NUMBERS], *([f"{t:%Y/%m/%d %T}", laeq, *z] for t, _, laeq, z, _ in ROWS)], "\t"
    )


def openoise():
    header = [
        "Date",
        "Time",
        "LAeq(t)",
        "LAeq(1s)",
        "Marker",
        "LZeq(t)",
        *(f"{kind}_{name}" for kind in ("LZeq", "LZmin") for name in NUMBERS),
    ]
    rows = [[f"{t:%F}", f"{t:%T}", 20, laeq, "", 70, *z, *z - 9] for t, _, laeq, z, _ in ROWS]
    return "Gain: 0\n===\n" + table([header, *rows, [f"{TIMES[-1]:%F}", f"{TIMES[-1]:%T}", "", "", "PAUSE"]], ";")


def noisecapture(levels=A):
    first_ms = (START - datetime(1970, 1, 1)) // timedelta(milliseconds=1)
    rows = [
        {"leq_mean": laeq, "location_utc": 1, "leq_utc": first_ms + 1000 * n + 110 * (n % 4), "leq_id": n}
        | {f"leq_{name}": level for name, level in zip(NUMBERS, row, strict=True)}
        for n, (laeq, row) in enumerate(zip(LAEQ, levels, strict=True))
    ]
    track = {"type": "FeatureCollection", "features": [{"geometry": None, "properties": row} for row in rows]}
    return zipped({"meta.properties": "#header\nleq_mean=52.5\n", "track.geojson": json.dumps(track)})


def nvspl():
    header = [
        "SiteID",
        "STime",
        "H12p5",
        "H15p8",
        "H20",
        *("H" + name.replace(".", "p") for name in NUMBERS),
        "dbA",
        "GChar1",
        "GChar2",
        "GPSTimeAdjustment",
    ]
    return table([header, *(["PARK", t, 0, 0, 0, *z, laeq - 14, 0, 0, "GMT"] for t, _, laeq, z, _ in ROWS)])


def cense():
    rows = [[f"{(t - datetime(1970, 1, 1)).total_seconds():.3f}", 70, laeq, *z] for t, _, laeq, z, _ in ROWS]
    return table([["epoch", "leq", "laeq", *NUMBERS], *rows])


def rion():
    rows = [
        [n, f"{t:%Y/%m/%d %T}", "00d 00:00:01.0", f" {laeq}", " --.-", *z] for n, (t, _, laeq, z, _) in enumerate(ROWS)
    ]
    return "CSV\n" + table([["Address", "Start Time", "Measurement Time", "Main", "Sub", *IN_HZ], *rows])


def dnms():
    return table(
        [f"{end:%d.%m.%Y}", f" {end:%T}.000", f" {interval}", letter, laeq, 40, 70, 0, *levels, 0, 0]
        for _, end, laeq, z, a in ROWS
        for interval, letter, levels in ((1, "A", a), (1, "Z", z), (2, "Z", z + 5))
    )


def noise_sentry():
    rows = [[f"{t:%Y/%m/%d %T}.000", "80.1 ", f"{laeq} ", "30.2 ", " "] for t, _, laeq, _, _ in ROWS]
    return table([["Time (Date hh:mm:ss.ms)", " L-Max dB -A ", " LEQ dB -A ", "L90 dB-A ", " "], *rows])
