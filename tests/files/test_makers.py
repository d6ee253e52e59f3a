import gzip
from datetime import UTC
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from apps.ingest.files.remarks import OpenQuestionError
from tests.files import layouts
from tests.files.layouts import BANDS, COUNT, LAEQ, START, A, Z, workbook, zipped

START_US = int(START.replace(tzinfo=UTC).timestamp()) * 10**6
MEASUREMENTS = [
    (layouts.xl2_log, "NTi Audio XL2", Z),
    (lambda: layouts.xl2_log(firmware=3), "NTi Audio XL2", Z),
    (layouts.xl2_report, "NTi Audio XL2", Z),
    (layouts.xl2_broadband_log, "NTi Audio XL2", LAEQ),
    (layouts.bk, "Brüel & Kjær", Z),
    (layouts.bk_broadband, "Brüel & Kjær", LAEQ),
    (layouts.larson_davis, "Larson Davis", A),
    (layouts.svantek, "Svantek", Z),
    (layouts.norsonic, "Norsonic", Z),
    (layouts.fusion, "01dB", Z),
    (layouts.openoise_2018, "OpeNoise", Z),
    (layouts.openoise, "OpeNoise", Z),
    (layouts.noisecapture, "NoiseCapture", A),
    (lambda: layouts.noisecapture(Z), "NoiseCapture", Z),
    (layouts.nvspl, "NPS NVSPL", Z),
    (layouts.cense, "CENSE", Z),
    (layouts.rion, "Rion", Z),
    (layouts.dnms, "Sensor.Community DNMS", Z),
    (layouts.noise_sentry, "Noise Sentry", LAEQ),
]


def assert_is_the_measurement(frames, levels_db):
    shape = ((1000,), "broadband") if levels_db is LAEQ else (BANDS, "third")
    assert (frames.bands_hz, frames.width, frames.weighting) == (*shape, "Z" if levels_db is Z else "A")
    assert frames.levels_db.tolist() == levels_db.reshape(COUNT, -1).tolist()
    assert (frames.start_us - START_US).tolist() == [second * 10**6 for second in range(COUNT)]
    assert set(frames.duration_us) == {10**6}


@pytest.mark.parametrize(("write", "maker", "levels_db"), MEASUREMENTS)
def test_each_meters_file_gives_the_same_measurement_with_no_option(read, write, maker, levels_db):
    recording = read(write())
    assert recording.maker == maker
    assert_is_the_measurement(recording.frames, levels_db)


@pytest.mark.parametrize("write", [layouts.xl2_log, layouts.xl2_report, layouts.bk, layouts.openoise_2018])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode("utf-16")),
        lambda text: zipped(
            {"__MACOSX/._a": "\0", "a/photo.png": bytes(range(256)), "a/b.gz": gzip.compress(text.encode())}
        ),
        lambda text: text.replace("\t", ";").replace("\r\n", "\n").replace("\n", "\r"),
        lambda text: workbook(log=[line.split("\t") for line in text.splitlines()]),
        lambda text: "Survey of 02/01/2025, LAmax study\n\n" + text + "\nChecked by the office\n",
    ],
)
def test_how_a_meters_file_was_saved_makes_no_difference(read, write, save):
    assert_is_the_measurement(read(save(write())).frames, Z)


def test_what_is_left_out_is_counted_with_its_reason(read):
    assert read(layouts.xl2_log()).left_out == {"summary rows": 1}
    assert read(layouts.larson_davis()).left_out == {"rows with no level": 1}
    assert read(layouts.norsonic()).left_out == {"sheets or files with no table of levels": 2}
    assert read(layouts.nvspl()).left_out == {"bands with no level": 3}
    assert read(layouts.dnms()).left_out["rows of another weighting or interval"] == 2 * COUNT


def test_a_zone_that_the_file_names_is_not_overruled(read):
    tokyo = ZoneInfo("Asia/Tokyo")
    named = layouts.xl2_log(zone="\tTime Zone:\tUTC+01:00 (Europe/London, DST)\n")
    starts_us = [read(text, zone=tokyo).frames.start_us[0] for text in (named, layouts.nvspl(), layouts.xl2_log())]
    assert ((np.array(starts_us) - START_US) / 3600e6).tolist() == [-1, 0, -9]


def test_a_wrong_broadband_column_is_remarked_and_the_bands_are_used(read):
    assert "14.0 dB from the sum of the bands" in str(read(layouts.nvspl()).remarks[0])


def test_a_meters_folder_gives_its_spectra_once(read):
    recording = read(zipped({"BB.txt": layouts.bk_broadband(), "Spectra.txt": layouts.bk()}))
    assert_is_the_measurement(recording.frames, Z)
    assert recording.left_out == {"coarser tables of the same time": 1}


def test_two_meters_at_the_same_time_are_not_mixed(read):
    both = zipped({"north.txt": layouts.bk(), "south.txt": layouts.bk(levels=Z + 10)})
    with pytest.raises(OpenQuestionError, match=r"'north.txt', 'south.txt'.*--only"):
        read(both)
    assert_is_the_measurement(read(both, only="north.txt").frames, Z)


def test_a_lone_placeholder_of_a_meter_that_has_one_is_no_value(read):
    frames = read(layouts.svantek().replace(f",{Z[0, 0]},{Z[0, 1]},", f",532.48,{Z[0, 1]},")).frames
    assert np.argwhere(np.isnan(frames.levels_db)).tolist() == [[0, 0]]
