from playwright.sync_api import expect

from tests.streets.test_loading import write_layer
from tests.streets.town import streets, write_geojson


def test_staff_load_and_remove_the_map_of_their_own_site(
    page, sign_in, make_user, make_site, accessible, load_into, tmp_path
):
    site, foreign = make_site(), make_site()
    load_into(foreign, write_geojson(tmp_path / "foreign.geojson", streets()))
    write_layer(tmp_path / "voies.shp")
    sign_in(make_user("change_site", sites=[site], is_staff=True))
    page.goto("/admin/")
    page.locator(".model-source").get_by_role("link", name="Add").click()
    assert foreign.name not in page.get_by_label("Site:").inner_text().split()
    page.get_by_label("Files:").set_input_files(tmp_path / "voies.shp")
    page.get_by_role("button", name="Load").click()
    expect(page.get_by_role("alert")).to_contain_text("voies.shp: A Shapefile needs its .dbf", timeout=60_000)
    page.get_by_label("Files:").set_input_files(list(tmp_path.glob("voies.*")))
    page.get_by_role("button", name="Load").click()
    expect(page.locator(".job-result")).to_contain_text("Loaded streets: 2,", timeout=60_000)
    expect(page.get_by_role("link", name="See the map")).to_have_attribute("href", site.map_path)
    accessible()

    page.goto("/admin/maps/source/")
    assert "foreign" not in page.content()
    page.goto(f"/admin/maps/source/{site.map_sources.get().pk}/delete/")
    page.locator("#content [type=submit]").click()
    expect(page.get_by_text("deleted successfully")).to_be_visible()
    assert not site.shapes.exists() and foreign.shapes.count() == 12

    token = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")
    form = {"site": foreign.pk, "files": '[{"name": "a.json", "size": 1}]', "csrfmiddlewaretoken": token}
    assert page.request.post("/admin/maps/source/add/", form=form).status == 400


def test_staff_without_the_permission_cannot_load(page, sign_in, make_user, make_site):
    sign_in(make_user("view_site", sites=[make_site()], is_staff=True))
    assert page.request.get("/admin/maps/source/add/").status == 403
