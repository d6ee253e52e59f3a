"""Accepting a site's model, and rolling it back."""

from tests.sensors import T0, street


def test_models_roll_back_one_by_one_and_the_past_follows_only_when_asked(product, device, make_model):
    def heard_and_charted(start_s):
        charted = device.summary(start_s, start_s + 10)["model"]
        assert device.get("scene", start_s, duration_s=1).raise_for_status().headers["X-Scene-Model"] == charted
        return charted

    site, starts_s = ("--site", device.site.slug), [T0 + 600 * number for number in range(4)]
    device.send(starts_s[0], street(10))
    general, first, second = heard_and_charted(starts_s[0]), make_model(device.site), make_model(device.site)
    for start_s, change in zip(starts_s[1:], (first.accept, second.accept, second.withdraw), strict=True):
        change()
        device.send(start_s, street(10))
        device.settle()
    assert list(map(heard_and_charted, starts_s)) == [general, first.version, second.version, first.version]
    assert set(device.summary()["model"].split(", ")) == {general, first.version, second.version}

    product.run("reanalyze", *site)
    assert set(map(heard_and_charted, starts_s)) == {device.summary()["model"]} == {first.version}
    assert f"{general} is live. The past stays" in product.run("model", "roll-back", *site).stdout
    first.delete()
    assert device.get("scene", T0, duration_s=1).headers["X-Scene-Model"] == general


def test_staff_decide_on_no_other_site_s_model(page, sign_in, make_user, make_site, make_model):
    own, other = make_site(), make_site()
    model, user = make_model(other), make_user("change_site", sites=[own], is_staff=True)
    other.guests.add(user)
    sign_in(user)
    page.goto("/admin/soundscape/sitemodel/")
    assert model.version not in page.content()
    form = {"csrfmiddlewaretoken": page.locator("[name=csrfmiddlewaretoken]").first.input_value()}
    path = f"/admin/soundscape/sitemodel/{model.pk}"
    assert page.request.post(f"{path}/change/", form=form | {"accept": "1"}).status == 404
    page.request.post(f"{path}/delete/", form=form | {"post": "yes"})
    page.request.post("/admin/sensors/site/", form=form | {"action": "adapt_model", "_selected_action": other.pk})
    assert (other.presence_models.get().is_live, other.jobs.count()) == (False, 0)
