"""The pages in French, whose words are longer and whose numbers have a comma."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages.maps import add_street, east
from tests.sensors import T0, stamp, street

# Controls and cards that cut their own text off, or spill it.
OVERFLOWING = """() => [...document.querySelectorAll('button, .button, .tag, .segments span, #panel, #time, dialog')]
  .filter((each) => each.checkVisibility() && each.scrollWidth > each.clientWidth + 1 && each.clientWidth > 1)
  .map((each) => each.innerText)"""


@pytest.fixture
def town_hall(make_device):
    device = make_device(timezone="Europe/Paris", name="Hôtel de ville", limit_lnight_db=55)
    add_street(device.site, "Rue de l'Église", east(-100, 80), east(100, 80))
    for hour in range(24):  # from 11:00, local time
        device.send(T0 + hour * 3600, street(40) + {4: -22, 17: 5}.get((11 + hour) % 24, 0))
    device.settle()
    return device


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"], page.url
    assert page.evaluate(OVERFLOWING) == [], page.url


def test_a_french_browser_gets_french_pages_that_fit_a_phone(page, town_hall, accessible):
    page.set_extra_http_headers({"Accept-Language": "fr-FR,fr;q=0.9,en;q=0.5"})
    page.set_viewport_size({"width": 360, "height": 720})
    site, day = town_hall.site, f"start={stamp(T0)}&end={stamp(T0 + 86_400)}"
    page.goto(site.map_path)
    expect(page.locator("#connection")).to_have_text("En direct")
    page.get_by_role("combobox", name="Chercher une rue").fill("eglise")
    page.locator("#found li").click()
    expect(page.locator("#nearest")).to_contain_text(re.compile(r"mesuré à 80\sm, par le capteur «\sHôtel de ville\s»"))
    expect(page.locator("#plain-words")).to_contain_text("le plus calme vers 04:00, et le plus bruyant vers 17:00.")
    assert_fits(page)
    accessible()

    for path, text in (
        (f"{site.map_path}?{day}&table=1", "1 capteur sur 1 a une valeur"),
        (f"{town_hall.sensor.page_path}?{day}", r"\d\d,\d\sdB"),
        (f"{site.map_path}report/?month=2025-03", "mars 2025"),
        (f"{site.map_path}export/", "Lignes, au plus"),
        (f"{site.map_path}compare/", "Capteurs témoins"),
    ):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(re.compile(text))
        assert_fits(page)


def test_the_switch_changes_the_language_and_keeps_the_view(page, device):
    page.goto(f"{device.site.map_path}?show=laeq_db&start={stamp(T0)}&end={stamp(T0 + 3600)}")
    expect(page.locator("#connection")).to_have_text("Live")
    for name, title, date in (("Français", "Niveau sonore", "10 mars 2025"), ("English", "Noise level", "10 Mar 2025")):
        page.get_by_label("Menu").click()
        page.get_by_role("button", name=name).click()
        expect(page.locator("#legend-title")).to_have_text(title)
        expect(page.locator("#choose-time summary")).to_contain_text(date)


def test_the_switch_keeps_the_zoom_of_a_sensors_page(page, device):
    page.goto(f"{device.sensor.page_path}?start={stamp(T0)}&end={stamp(T0 + 3 * 3600)}")
    expect(page.locator("#period")).to_contain_text("13:00")
    page.get_by_role("button", name="Zoom in").click()
    page.get_by_label("Language and account").click()
    page.get_by_role("button", name="Français").click()
    expect(page.locator("#period")).to_contain_text(re.compile("10 mars 2025.+11:00.+12:00"))


@pytest.mark.parametrize(
    ("visitor", "asked", "live", "link"),
    [("en", "fr", "En direct", "Carte"), ("fr", "en", "Live", "Full map"), ("fr", "xx", "En direct", "Carte")],
)
def test_an_embedded_map_speaks_the_language_in_its_address(page, device, visitor, asked, live, link):
    page.set_extra_http_headers({"Accept-Language": visitor})
    page.goto(f"{device.site.map_path}embed/?lang={asked}")
    page.locator("#show-table").click()
    expect(page).to_have_url(re.compile("table=1"))
    page.reload()
    expect(page.locator("#connection")).to_have_text(live)
    expect(page.locator("[data-page=map]")).to_contain_text(link)
