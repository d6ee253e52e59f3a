import gzip
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.ingest.files import packing, spilling
from apps.ingest.files.records import read_records
from ml.errors import InputError
from tests.files import layouts
from tests.files.layouts import workbook, zipped

LOG = layouts.cense().encode()


def with_far_cell():
    archive = zipfile.ZipFile(io.BytesIO(workbook(log=[["a", "b"], [1, 2]])))
    return zipped({name: archive.read(name).replace(b'r="B2"', b'r="XFD1048576"') for name in archive.namelist()})


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gzip.compress(LOG + (b" " * 999 + b"\n") * 5000), "unpacks to more than"),
        (lambda: gzip.compress(gzip.compress(gzip.compress(gzip.compress(LOG)))), "packed more than 3 times"),
        (lambda: zipped(dict.fromkeys(map(str, range(2001)), "")), "more than 2000 files"),
        (with_far_cell, "more than 20,000,000 cells"),
        (lambda: gzip.compress(LOG)[:-30], "cannot be unpacked"),
        (lambda: zipped({"a": LOG})[:-30], "cannot be unpacked"),
        (lambda: zipped({"xl/workbook.xml": "<"}), "workbook cannot be read"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "Save it as xlsx or CSV"),
        (lambda: b'{"features": [1]}', "not valid GeoJSON"),
        (
            lambda: zipped({"a.csv": LOG, "b.csv": LOG.replace(b"\n", b",1,2\n").replace(b"12500,1,2", b"12500")}),
            "In b.csv: Line 2",
        ),
    ],
)
def test_bombs_and_broken_archives_are_refused_with_their_cause(read, monkeypatch, make, cause):
    monkeypatch.setattr(packing, "FREE_BYTES", 10_000)
    monkeypatch.setattr(packing, "MAX_RATIO", 100)
    with pytest.raises(InputError, match=cause):
        read(make())


@given(st.sampled_from([layouts.xl2_report, layouts.bk, layouts.svantek, layouts.cense, layouts.dnms]), st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(read, write, data):
    text = write()
    for _ in range(3):
        at = data.draw(st.integers(0, len(text)))
        text = text[:at] + data.draw(st.text('",;\t\n:-e9\0é', max_size=4)) + text[at + data.draw(st.integers(0, 30)) :]
    try:
        frames = read(text, weighting="Z").frames
    except InputError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert (frames.duration_us > 0).all()


@pytest.mark.parametrize(
    "data",
    [
        "Our list\nID,Height (m)\nquay,1.5\n,\nmarché,\n".encode("cp1252"),
        "Our list\r\nid;height_m\r\nquay;1.5\r\n\r\nmarché\r\n".encode("utf-16"),
        workbook(notes=[["Nothing"]], sensors=[["Our list"], ["ID", "Height (m)"], ["quay", 1.5], [], ["marché"]]),
    ],
)
def test_a_small_table_gives_its_records_however_it_was_saved(data):
    assert read_records(data, lambda names: "height_m" in names) == [
        (3, {"id": "quay", "height_m": "1.5"}),
        (5, {"id": "marché", "height_m": ""}),
    ]


def test_levels_that_wait_on_disk_are_the_same(read, monkeypatch):
    monkeypatch.setattr(spilling, "MAX_IN_MEMORY", 0)
    frames = read(LOG).frames
    spilling.release(frames[2:].tenths)
    assert frames.levels_db.tolist() == layouts.Z.tolist()


def test_notes_in_an_archive_are_passed_over(read):
    notes = "The time of each level is local.\nLogged on 2025-03-13 with 2 meters, at 1 m.\n"
    assert read(zipped({"log.csv": LOG, "notes.txt": notes})).left_out == {"sheets or files with no table of levels": 1}


def test_valid_utf_8_is_never_taken_for_windows_text():
    data = "id,lon\nÉcole,\u22123.36\nquay,\u22123.37\n".encode()
    assert read_records(data, lambda names: "id" in names)[0][1] == {"id": "École", "lon": "\u22123.36"}
