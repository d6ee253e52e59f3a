"""A resident on a phone finds a street by name, reads how it sounds and when it is quietest, and listens."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages.maps import add_street, east, open_map
from tests.sensors import T0, just_now, street


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 375, "height": 720})
    return page


def find(page, text):
    page.get_by_role("combobox", name="Find a street").fill(text)
    return page.locator("#found li")


def test_a_resident_finds_a_street_reads_how_it_sounds_and_listens(phone, make_device, accessible):
    device = make_device(timezone="Europe/Paris", name="Town hall")
    add_street(device.site, "Rue de l'Église", east(-100, 80), east(100, 80))
    add_street(device.site, "Rue de la Gare", east(-100, -300), east(100, -300))
    for hour in range(24):  # from 11:00, local time
        device.send(T0 + hour * 3600, street(40) + {4: -22, 17: 5}.get((11 + hour) % 24, 0))
    device.settle()

    phone.goto(device.site.map_path)
    expect(find(phone, "EGLISE")).to_have_text(["Rue de l'Église Street"])
    accessible()
    phone.locator("#found li").click()
    expect(phone.locator("#sensor-name")).to_have_text("Rue de l'Église")
    expect(phone.locator("#nearest")).to_have_text(re.compile(r"no sensor here.*measured 80\sm away, at “Town hall”"))
    words = phone.locator("#plain-words")
    day_db = device.summary(T0, T0 + 86_400)["lday_db"]
    expect(words).to_contain_text(re.compile(rf"By day it is [a-z ]+, at about {day_db:.0f} dB\."))
    expect(words).to_contain_text("You hear traffic")
    expect(words).to_contain_text("It is quietest around 04:00, and loudest around 17:00.")
    assert phone.evaluate("document.documentElement.scrollWidth") == 375
    accessible()

    phone.locator("#listen").click()
    expect(phone.locator("#player")).to_have_attribute("data-state", "playing")
    phone.reload()
    expect(phone.locator("#sensor-name")).to_have_text("Rue de l'Église")
    phone.go_back()
    expect(phone.locator("#panel")).to_be_hidden()


def test_a_street_is_told_apart_as_measured_estimated_or_unknown(phone, make_site, make_device):
    site = make_site()
    add_street(site, "High Street", east(-300), east(300))
    add_street(site, "Far Lane", east(5000), east(5200))
    devices = [make_device(site, f"Pôle {x}", east(x)) for x in range(-200, 201, 100)]
    for number, device in enumerate(devices):
        device.send_level(just_now(1), 60 + number / 2)
    for device in devices:
        device.settle()
    open_map(phone, site, table=0)

    find(phone, "high").first.click()
    expect(phone.locator("#nearest")).to_contain_text("Measured here")
    expect(phone.locator("#estimated")).to_contain_text(
        re.compile("Estimated .* right now: fairly loud, about 6[12] dB")
    )
    find(phone, "far").first.click()
    expect(phone.locator("#nearest")).to_contain_text("nothing has been measured here")
    expect(phone.locator("#estimated")).to_be_empty()
    expect(phone.locator("#listen")).to_be_hidden()

    find(phone, "nowhere")
    expect(phone.locator("#search-status")).to_have_text("No street or sensor has that name.")
    expect(find(phone, "100 pole")).to_have_count(2)
    phone.keyboard.press("ArrowDown")
    phone.keyboard.press("Enter")
    expect(phone.locator("#sensor-name")).to_have_text("Pôle -100")
