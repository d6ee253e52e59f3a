"""The map as its tests drive it. Markers are on a canvas, so they are read by their pixels, or from the ranking."""

import re
from urllib.parse import urlencode

import numpy as np
from playwright.sync_api import expect

from apps.soundscape.indicators import INDICATORS

expect.set_options(timeout=20_000)
STALE = re.compile("stale")
LON, LAT = -3.36, 47.75

# The colour and opacity of a pane's canvas, at an offset from the middle of its map.
PIXEL = """([selector, dx, dy]) => {
  const canvas = document.querySelector(selector)
  if (!canvas || canvas.hidden) return [0, 0, 0, 0]
  const [own, map] = [canvas, canvas.closest('.leaflet-container')].map((each) => each.getBoundingClientRect())
  const ratio = canvas.width / own.width
  const [x, y] = [map.x + map.width / 2 + dx - own.x, map.y + map.height / 2 + dy - own.y]
  return [...canvas.getContext('2d').getImageData(x * ratio, y * ratio, 1, 1).data]
}"""


def open_map(page, site, **view):
    page.goto(f"{site.map_path}?{urlencode({'show': 'laeq_db', 'table': 1, **view})}")
    expect(page.locator("#connection")).to_have_text("Live")


def row_of(page, device):
    return page.locator(f"tr:has([data-sensor={device.slug}])")


def pixel(page, pane, dx=0, dy=0, on="#map"):
    return page.evaluate(PIXEL, [f"{on} .leaflet-{pane}-pane canvas", dx, dy])


def is_coloured(rgba, key, value, within=8):
    indicator = INDICATORS[key]
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in indicator.colours])
    steps = np.linspace(indicator.low, indicator.high, len(stops))
    return rgba[3] > 0 and np.allclose(rgba[:3], [np.interp(value, steps, each) for each in stops.T], atol=within)


def middle(page):
    box = page.locator("#map").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def east(metres, north_m=0):
    """A position so far from the tests' usual one."""
    return LON + metres / (111_320 * np.cos(np.radians(LAT))), LAT + north_m / 111_200


def add_street(site, name, *positions):
    from django.contrib.gis.geos import LineString

    site.shapes.create(kind="street", subkind="residential", name=name, geometry=LineString(positions, srid=4326))
