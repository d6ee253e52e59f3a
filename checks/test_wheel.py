"""The built wheel, in an environment of its own, far from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.product import Product, eventually

ROOT = Path(__file__).parent.parent


@pytest.fixture
def installed(home):
    folder = home.with_name("wheel")
    for command in (
        [sys.executable, "-m", "build", "--wheel", "--outdir", folder / "dist", ROOT],
        [sys.executable, "-m", "venv", folder / "venv"],
    ):
        subprocess.run(command, check=True)
    subprocess.run([folder / "venv/bin/pip", "install", "--quiet", *folder.glob("dist/*.whl")], check=True)
    return folder


def test_the_demo_runs_from_the_wheel_with_no_torch(installed, home, page):
    assert not list(installed.glob("venv/lib/*/site-packages/torch"))
    with Product(home, "--demo", command=[installed / "venv/bin/tierce"], cwd=installed) as product:
        page.goto(f"{product.url}/?table=1")
        eventually(lambda: page.locator("tr:has([data-sensor]):not(.stale)").count() == 40, 60)
        page.locator("[data-sensor=demo-01]").click()
        page.get_by_role("button", name="Listen", exact=True).click()
        page.wait_for_selector("#player[data-state=playing]")
        assert product.http.get("/static/admin/css/base.css").status_code == 200
        assert "Agrément" in product.http.get("/", headers={"Accept-Language": "fr"}).text
