"""Real meters' files, in `formats`, against the answers in its expected.csv."""

import csv
import json
from datetime import UTC

import pytest
from dateutil.parser import parse
from playwright.sync_api import expect

from apps.ingest.files.options import Options
from apps.ingest.files.reader import read
from benchmarks import files as benchmark
from tests.product import run

UNSTATED = "not stated"


@pytest.fixture(scope="module")
def files(data):
    with (data / "formats" / "expected.csv").open() as table:
        rows = {data / "formats" / row["file"]: row for row in csv.DictReader(table)}
    assert len(rows) >= 16
    return rows


def assert_right(summary, row):
    laeq_db = float(row["laeq_bands_db"] or row["laeq_broadband_db"])
    assert (summary["frames"], summary["laeq_db"]) == (int(row["frames"]), pytest.approx(laeq_db, abs=0.05)), row[
        "file"
    ]


def options(row):
    return ["--weighting", "A"] * (row["band_weighting"] == UNSTATED)


def test_analyze_gives_each_files_frames_and_level(files):
    for path, row in files.items():
        assert_right(json.loads(run("analyze", path, "--json", *options(row)).stdout), row)
        if options(row):
            assert "--weighting" in run("analyze", path, succeeds=False).stderr


def test_each_files_bands_period_and_first_time_are_right(files):
    for path, row in files.items():
        recording = read(path, Options(weighting="A" if options(row) else None))
        frames, first = recording.frames, row["first_timestamp"]
        assert (frames.width, recording.period_us / 1e6) == (
            row["band_kind"].replace("none", "broadband"),
            float(row["period_s"]),
        )
        if row["band_count"]:
            assert (len(frames.bands_hz), frames.bands_hz[0]) == (int(row["band_count"]), float(row["band_min_hz"]))
            assert frames.weighting == row["band_weighting"].replace(UNSTATED, "A")
        written_s = int(first) / 1000 if first.isdigit() else parse(first).replace(tzinfo=UTC).timestamp()
        marked_us = (frames.end_us if row["timestamp_marks"] == "end" else frames.start_us)[0]
        assert marked_us / 1e6 + 3600 * row["time_zone"].startswith("UTC+01") == pytest.approx(written_s, abs=0.001)


def test_import_gives_the_same(files, product, make_device):
    for path, row in files.items():
        device = make_device(timezone="Europe/Paris")
        product.run("import", path, "--sensor", device.slug, *options(row))
        assert_right(device.summary(), row)


def test_the_upload_page_gives_the_same_and_only_once(files, page, make_device, make_user, sign_in):
    devices = {path: make_device(timezone="Europe/Paris") for path in files}
    sign_in(make_user(is_staff=True, is_superuser=True))
    for path, row in files.items():
        for tag in ("Ready", "Nothing new"):
            page.goto(f"/admin/upload/?sensor={devices[path].slug}")
            page.get_by_label("Files", exact=True).set_input_files(path)
            page.get_by_role("button", name="Preview").click()
            if options(row):
                page.get_by_label("Weighting of the levels").select_option("A")
                page.get_by_role("button", name="Read again").click()
            expect(page.locator(".file .tag")).to_have_text(tag, timeout=60_000)
            if tag == "Ready":
                page.get_by_role("button", name="Import 1 file").click()
                expect(page.locator(".file .tag")).to_have_text("Stored", timeout=60_000)
        assert_right(devices[path].summary(), row)


@pytest.mark.parametrize("bands", [True, False])
def test_levels_agree_with_noisemonitor(tmp_path, bands):
    path = benchmark.write_log(tmp_path / "log.csv", 3, bands=bands)
    ours, theirs = benchmark.analyze(path).figures, benchmark.noisemonitor(path, tuned=True).figures
    assert ours == pytest.approx(theirs, abs=0.101)  # a step of the file's own LAeq column
    assert (ours["LAeq"], ours["Lden"]) == pytest.approx((theirs["LAeq"], theirs["Lden"]), abs=0.021)


def test_a_month_is_imported_in_under_500_mb(tmp_path, home):
    first, again = benchmark.imports(benchmark.write_log(tmp_path / "month.csv", 31), home).values()
    assert ("2678400 frames stored" in first.output, "2678400 already there" in again.output) == (True, True)
    assert max(first.peak_mb, again.peak_mb) < 500
