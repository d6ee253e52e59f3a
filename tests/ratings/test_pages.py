import io
import re
import time

import numpy as np
import zxingcpp
from PIL import Image
from playwright.sync_api import expect
from pytest import approx

from apps.ratings.models import Rating
from apps.sensors.models import Sensor
from tests.sensors import T0

PHONE = {"width": 360, "height": 740}


def choose(page, scale, point):
    page.get_by_role("radiogroup", name=scale).get_by_role("radio", name=point, exact=True).check()


def test_staff_print_a_code_that_leads_to_the_form(page, accessible, sign_in, make_user, site, make_device, minute):
    device, hidden = make_device(site, "Market <b>Square</b>"), make_device(site, "Back garden")
    Sensor.objects.filter(pk=hidden.sensor.pk).update(public=False)
    sign_in(make_user("view_survey", sites=[site], is_staff=True))
    page.goto(f"/admin/ratings/survey/{site.survey.pk}/change/")
    page.get_by_role("link", name="QR codes").click()
    expect(page.get_by_text("works only on this computer")).to_be_visible()
    expect(page.locator(".poster h3")).to_have_text(["Market <b>Square</b>"])
    accessible()
    (code,) = zxingcpp.read_barcodes(Image.open(io.BytesIO(page.locator(".poster").screenshot())))

    page.context.clear_cookies()
    page.set_viewport_size(PHONE)
    device.send(int(time.time()) - 60, minute)
    device.settle()
    page.goto(code.text)
    choose(page, "Pleasantness", "7")
    choose(page, "Calmness", "2")
    choose(page, "Calmness", "No answer")
    page.get_by_role("radiogroup", name="Birds").get_by_role("radio", name="No answer").focus()
    page.keyboard.press("ArrowRight")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    accessible()
    page.get_by_role("button", name="Send my answers").click()
    expect(page.get_by_text(re.compile(r"predicted a pleasantness of \d"))).to_be_visible()
    accessible()
    assert list(device.sensor.ratings.values_list("pleasantness", "calmness", "birds", "voices")) == [
        (7, None, 0, None)
    ]
    assert not page.context.cookies()


def test_a_scene_must_be_heard_before_it_is_rated(page, accessible, site, make_device, minute):
    device = make_device(site)
    device.send(T0, minute)
    device.settle()
    page.set_viewport_size(PHONE)
    page.goto(f"/sensors/{device.slug}/rate/scene/")
    expect(send := page.get_by_role("button", name="Send my answers")).to_be_disabled()
    page.get_by_role("button", name="Listen").click()
    choose(page, "Traffic", "9")
    accessible()
    send.click(timeout=90_000)
    expect(page.get_by_role("link", name="Rate another scene")).to_be_visible()
    assert device.sensor.ratings.get().traffic == 9


def test_staff_adopt_a_model_for_all_history_and_go_back(page, accessible, sign_in, make_user, site, town, rated):
    rated(town[0], [0] * 30, kind="scene")
    before = [device.summary() for device in town]
    sign_in(make_user("view_survey", "change_site", sites=[site], is_staff=True))
    page.goto(f"{site.map_path}ratings/")
    expect(page.get_by_role("row", name="Station").get_by_role("cell").first).to_have_text("6.2")
    accessible()
    page.get_by_role("link", name="Manage the survey").click()
    page.get_by_role("link", name="Pleasantness model").click()
    expect(page.get_by_text("for their moment: 60.")).to_be_visible()
    expect(page.get_by_text("rest on only 4 places")).to_be_visible()
    own, default, _ = map(float, page.locator("#errors tbody th + td").all_inner_texts())
    rated_means = 9.2 - np.arange(4)
    assert own < default == approx(np.sqrt(np.mean((rated_means - [s["pleasantness"] for s in before]) ** 2)), abs=0.02)
    accessible()
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    rated(town[1], [0] * 50)  # after the page was read, so no part of what is adopted
    page.get_by_role("button", name="Adopt the fitted model").click()
    expect(page.get_by_text("The site's own model")).to_be_visible()
    site.refresh_from_db()
    after = [device.summary() for device in town]
    assert [summary["pleasantness"] for summary in after] == approx(rated_means, abs=0.6)
    assert {(s["pleasantness_model"], s["pleasantness_uncertainty"]) for s in after} == {
        (site.own_pleasantness["name"], site.own_pleasantness["uncertainty"])
    }
    assert town[0].summary(T0 - 86_400, T0 + 86_400)["pleasantness"] == after[0]["pleasantness"]  # from rollups
    assert town[0].summary(T0 - 60, T0)["pleasantness"] is None
    assert "no test of it" in page.request.get(f"{site.map_path}ratings/").text()
    page.get_by_role("button", name="Go back to the default").click()
    expect(page.get_by_text("The default model")).to_be_visible()
    assert [device.summary() for device in town] == before


def test_staff_reach_only_their_own_site_s_ratings(page, sign_in, make_user, site, make_device, make_site, rated):
    own, other = make_device(site), make_device()
    other_survey = type(site.survey).objects.create(site=other.site)
    rated(own, [1, 2])
    rated(other, [3])
    sign_in(make_user("view_survey", "view_rating", "delete_rating", sites=[site], is_staff=True))
    for name in ("posters", "model"):
        assert page.goto(f"/admin/ratings/survey/{other_survey.pk}/{name}/").status == 404
    page.goto(path := f"/admin/ratings/survey/{site.survey.pk}/model/")
    expect(page.get_by_text("too few to fit a model")).to_be_visible()
    token = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    assert page.request.post(path, form={"csrfmiddlewaretoken": token, "go_back": "1"}).status == 403
    page.goto("/admin/ratings/rating/")
    page.locator("#action-toggle").check()
    page.locator("[name=action]").select_option("delete_selected")
    page.locator("[name=index]").click()
    page.get_by_role("button", name="sure").click()
    expect(page.get_by_text("deleted 2 ratings")).to_be_visible()
    assert [rating.pleasantness for rating in Rating.objects.filter(sensor__in=[own.sensor, other.sensor])] == [3]
