"""Real recordings, replayed to sensors at real positions, through to the browser."""

import csv
import json
import subprocess

import pyogrio
from playwright.sync_api import expect
from pytest import approx

from tests.pages.maps import open_map, row_of
from tests.product import TIERCE, run


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_whole_path(data, product, make_site, make_device, page):
    site, lorient = make_site(timezone="Europe/Paris"), data / "eval" / "lorient1k"
    scenes, positions = rows(lorient / "indicators.csv"), rows(data / "eval" / "cense" / "sensors.csv")[::5]
    paths = [lorient / "frames" / f"{scene['scene']}.csv" for scene in scenes]
    devices = [
        make_device(site, position=(float(at["longitude"]), float(at["latitude"])))
        for at, _ in zip(positions, paths, strict=True)
    ]
    open_map(page, site)
    expect(page.locator("tr.stale")).to_have_count(len(devices))

    replays = [
        subprocess.Popen([*TIERCE, "replay", path, "--sensor", device.slug])
        for path, device in zip(paths, devices, strict=True)
    ]
    expect(page.locator("tr.stale")).to_have_count(0, timeout=120_000)
    assert [replay.wait(180) for replay in replays] == [0] * len(replays)

    analysed = map(json.loads, run("analyze", *paths, "--json").stdout.splitlines())
    for device, scene, from_file in zip(devices, scenes, analysed, strict=True):
        summary = device.summary()
        assert summary["laeq_db"] == approx(float(scene["laeq_dba"]), abs=0.1)
        for name in (
            "frames",
            "covered_s",
            "laeq_db",
            "lamax_db",
            "leq_db",
            "la10_db",
            "la50_db",
            "la90_db",
            "l50_db",
            "presence",
        ):
            assert summary[name] == approx(from_file[name], abs=0.002), name
        expect(row_of(page, device).locator(".chip")).to_have_text(f"{summary['laeq_db'] + 1e-6:.0f}")

    page.locator(f"[data-sensor={devices[0].slug}]").dispatch_event("click")
    page.get_by_role("button", name="Listen", exact=True).click()
    page.wait_for_selector("#player[data-state=playing]")
    page.get_by_role("button", name="Share").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Sensors, GeoJSON").click()
    info = pyogrio.read_info(download.value.path(), force_total_bounds=True)
    assert info["features"] == len(devices)
    assert info["total_bounds"] == approx((-3.37, 47.74, -3.35, 47.76), abs=0.02)
