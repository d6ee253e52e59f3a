"""The map in Chromium: the time until it is usable, and its frames while every sensor changes each second.

Beside it stand Leaflet's own markers, an element each, under the same changes and the same moves.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import django
import numpy as np
import orjson
from playwright.sync_api import Browser, Page, WebSocketRoute, sync_playwright

from ml.evaluation.report import Cell, Table
from tests.product import Product

# The first frame after the one that drew a marker, from the start of the request.
WATCH = """
const { arc } = CanvasRenderingContext2D.prototype
CanvasRenderingContext2D.prototype.arc = function (...values) {
  CanvasRenderingContext2D.prototype.arc = arc
  requestAnimationFrame(() => (window.usableMs = performance.now()))
  return arc.apply(this, values)
}
addEventListener('map:init', ({ detail }) => (window.map = detail.map))
"""
ELEMENTS = """(columns) => {
  const dots = columns.lat.map((lat, index) => {
    const dot = document.createElement('div')
    dot.style.cssText = 'width: 34px; height: 34px; border: 2px solid #fff; border-radius: 50%; text-align: center'
    L.marker([lat, columns.lon[index]], { icon: L.divIcon({ html: dot, className: '' }) }).addTo(map)
    return dot
  })
  map.setView([47.75, -3.36], 13).fitBounds(columns.lat.map((lat, index) => [lat, columns.lon[index]]))
  window.paint = () => dots.forEach((dot) => {
    dot.textContent = Math.round(40 + 40 * Math.random())
    dot.style.background = `hsl(${dot.textContent * 4} 70% 60%)`
  })
  paint()
}"""
# Pans in a circle, and zooms in or out every two seconds.
MOVE = """([seconds, zoom]) => {
  map.setZoom(map.getZoom() + zoom, { animate: false })
  const [began, gaps] = [performance.now(), []]
  let [last, zooms] = [began, 0]
  window.moved = null
  requestAnimationFrame(function step() {
    const now = performance.now()
    gaps.push(now - last)
    last = now
    if (now - began > 2000 * (zooms + 1)) map.setZoom(map.getZoom() + (zooms++ % 2 ? -1 : 1))
    else if ((now - began) % 2000 > 400) {
      map.panBy([6 * Math.cos(now / 500), 6 * Math.sin(now / 500)], { animate: false })
    }
    if (now - began < seconds * 1000) requestAnimationFrame(step)
    else window.moved = gaps
  })
}"""


def make_site(slug: str, count: int) -> None:
    from django.contrib.gis.geos import Point

    from apps.demo.sounds import frames
    from apps.ingest.models import Pending
    from apps.ingest.storing import store
    from apps.sensors.models import THE_BEGINNING, Placement, Sensor, Site

    site = Site.objects.create(slug=slug, name=slug, timezone="Europe/Paris", public=True, tiles_url="")
    sensors = Sensor.objects.bulk_create(Sensor(site=site, slug=f"{slug}-{number}") for number in range(count))
    # About 130 m from one to the next.
    offsets = np.random.default_rng(0).uniform(-1, 1, (count, 2)) * np.sqrt(count) * (0.0011, 0.0005)
    Placement.objects.bulk_create(
        Placement(sensor=sensor, since=THE_BEGINNING, position=Point(-3.36 + x, 47.75 + y))
        for sensor, (x, y) in zip(sensors, offsets.tolist(), strict=True)
    )
    runs = [frames(number, int(time.time()) - 5, int(time.time())) for number in range(min(count, 40))]
    for number, sensor in enumerate(sensors):
        store(sensor, runs[number % len(runs)])
    while Pending.objects.exists():
        time.sleep(0.2)


def new_page(browser: Browser) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(WATCH)
    return page


def usable_ms(page: Page, url: str) -> float:
    """In a window that is already open, since Chromium's own start is no part of a request."""
    page.goto("about:blank")
    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
    page.wait_for_timeout(500)
    page.goto(url, wait_until="commit")
    return page.wait_for_function("() => window.usableMs").json_value()


def frame_times(page: Page, change: Callable[[], object], seconds: int, zoom: int) -> dict[str, Cell]:
    change()
    page.evaluate(MOVE, [seconds, zoom])
    while not (gaps_ms := page.evaluate("window.moved")):
        change()
        page.wait_for_timeout(1000)
    median, slow, slowest = np.percentile(gaps_ms, (50, 95, 100)).round().astype(int).tolist()
    rate = round(1000 / np.mean(gaps_ms))
    return {"Frames a second": rate, "Median, ms": median, "95th percentile, ms": slow, "Slowest, ms": slowest}


def frames_table(browser: Browser, product: Product, seconds: int) -> Table:
    """Messages are the server's own columns with new values, and every sensor is in each: the worst that can come."""
    columns = product.http.get("/api/v1/sites/large/columns").raise_for_status().json()
    count, random = len(columns["sensor"]), np.random.default_rng(0)
    table = Table(f"Panning and zooming while {count} sensors all change each second")
    sockets: list[WebSocketRoute] = []

    def send() -> None:
        changed = {"laeq_db": random.uniform(40, 80, count).round(1).tolist(), "stale_at_s": [time.time() + 60] * count}
        sockets[-1].send(orjson.dumps({"type": "columns", "columns": columns | changed, "removed": []}).decode())

    def opened(page: Page, path: str) -> None:
        page.route_web_socket("**/ws/**", lambda socket: sockets.append(socket))
        page.goto(product.url + path)
        page.locator("#connection[data-state=live]").wait_for()

    for where, zoom in (("the whole town", 0), ("a district", 2)):
        with new_page(browser) as page:
            opened(page, "/sites/large/?show=laeq_db&table=1&estimate=0")
            table.rows[f"Tierce with its ranking open, {where}"] = frame_times(page, send, seconds, zoom)
        with new_page(browser) as page:
            opened(page, "/sites/empty/")
            page.evaluate(ELEMENTS, columns)
            paint = partial(page.evaluate, "paint()")
            table.rows[f"Leaflet's own markers, {where}"] = frame_times(page, paint, seconds, zoom)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensors", type=int, default=2000)
    parser.add_argument("--seconds", type=int, default=6, help="of moving, for each row")
    parser.add_argument("--loads", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tierce-benchmark-") as folder:
        Path(folder).chmod(0o755)
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        os.environ.update(TIERCE_HOME=f"{folder}/home", DJANGO_SETTINGS_MODULE="tierce.settings")
        django.setup()
        import tierce.celery  # noqa: F401

        with Product(Path(folder, "home")) as product:
            sizes = {"small": 40, "large": options.sensors}
            for slug, count in (sizes | {"empty": 0}).items():
                make_site(slug, count)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                table = Table("From the request to a map with its markers, with an empty cache")
                for slug, count in sizes.items():
                    with new_page(browser) as page:
                        times_ms = [usable_ms(page, f"{product.url}/sites/{slug}/") for _ in range(options.loads)]
                    table.rows[f"{count} sensors"] = {
                        "Median, ms": round(np.median(times_ms)),
                        f"Slowest of {options.loads}, ms": round(max(times_ms)),
                    }
                print(table.markdown(), frames_table(browser, product, options.seconds).markdown(), sep="\n")


if __name__ == "__main__":
    main()
