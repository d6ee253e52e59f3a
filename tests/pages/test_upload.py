import gzip
import io
import zipfile

import pytest
from playwright.sync_api import expect

from tests.files import layouts

EVERYTHING = ("add_import", "delete_import", "view_import")
WAIT = {"timeout": 60_000}


@pytest.fixture
def device(make_device):
    return make_device(name="Quay", timezone="Europe/Paris")


@pytest.fixture
def preview(page, device, make_user, sign_in):
    sign_in(make_user(*EVERYTHING, sites=[device.site], is_staff=True))

    def preview(**files):
        page.goto("/admin/upload/")
        payloads = [
            {"name": name, "mimeType": "text/plain", "buffer": data if isinstance(data, bytes) else data.encode()}
            for name, data in files.items()
        ]
        page.get_by_label("Files", exact=True).set_input_files(payloads)
        page.get_by_role("button", name="Preview").click()
        expect(page.get_by_role("heading", name="Preview for Quay")).to_be_visible(**WAIT)

    return preview


def press(page, name, tags):
    page.get_by_role("button", name=name).click()
    expect(page.locator("#review")).not_to_have_attribute("inert", "", **WAIT)
    expect(page.locator(".file .tag")).to_have_text(tags, **WAIT)


def test_a_file_is_previewed_imported_once_and_undone(page, preview, device, accessible):
    name, data = "<b>quay.txt.gz", gzip.compress(layouts.xl2_log().encode())
    preview(**{name: data})
    for text in (
        name,
        "NTi Audio XL2",
        "8 \u00d7 1 s",
        "28 third-octaves",
        "Unweighted",
        "23:59:56",
        "summary rows: 1",
    ):
        expect(page.locator(".file")).to_contain_text(text)
    assert not device.sensor.blocks.exists()
    accessible()

    page.reload()
    press(page, "Import 1 file", "Stored")
    summary = device.summary()
    assert (summary["frames"], summary["start"]) == (8, "2025-03-13T22:59:56Z")
    expect(page.locator(".file")).to_contain_text(f"{summary['laeq_db']:.1f} dB")

    preview(**{name: data})
    expect(page.locator(".file")).to_contain_text("8 frames are stored already")
    expect(page.locator("#store")).to_be_hidden()
    page.get_by_role("button", name=f"Undo {name}").click()
    accessible()
    page.get_by_role("button", name="Delete its frames").click()
    expect(page.locator("#imports .tag")).to_have_text("Undone", **WAIT)
    assert not device.sensor.blocks.exists()


def test_what_a_file_leaves_open_is_asked_and_a_bad_file_holds_up_no_other(page, preview, device, accessible):
    preview(table="When;100;125\n04/03/2025 10:00;50;50\n04/03/2025 10:01;50;50\n", junk="not levels")
    expect(page.locator(".file .tag")).to_have_text(["Needs an answer", "Cannot be imported"])
    expect(page.locator("#store")).to_be_hidden()
    accessible()
    page.get_by_label("Order of dates").select_option("mdy")
    press(page, "Read again", ["Needs an answer", "Cannot be imported"])
    page.locator("#questions").get_by_label("Weighting of the levels").select_option("A")
    press(page, "Read again", ["Ready", "Cannot be imported"])
    press(page, "Import 1 file", ["Stored", "Cannot be imported"])
    summary = device.summary()
    assert (summary["start"], summary["laeq_db"]) == ("2025-04-03T08:00:00Z", 53.01)


def test_a_french_page_says_in_french_what_is_wrong_with_a_file(page, preview):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("100%.csv", "time,LAeq\n2025-03-04T10:00Z,50\n2025-03-04T10:01Z,50,1\n2025-03-04T10:02Z,50\n")
    page.set_extra_http_headers({"Accept-Language": "fr"})
    page.goto("/admin/upload/")
    page.locator("[type=file]").set_input_files({"name": "a.zip", "mimeType": "", "buffer": packed.getvalue()})
    page.get_by_role("button", name="Aperçu").click()
    expect(page.locator(".file")).to_contain_text("Dans 100%.csv : La ligne 3 a plus de cellules", **WAIT)


def test_a_start_and_a_column_are_asked_for_and_a_changed_answer_is_previewed_again(page, preview, device):
    device.send_level(1_741_856_400, 30)
    preview(log="time_s,LAeq north,LAeq south\n0,40,60\n1,40,60\n2,40,60\n")
    page.get_by_label("Part to import").select_option("LAeq south")
    press(page, "Read again", "Needs an answer")
    page.locator("#questions").get_by_label("Start of the recording").fill("2025-03-13T10:00")
    press(page, "Read again", "Ready")
    expect(page.locator(".file")).to_contain_text("1 frame differs from what is stored")
    page.get_by_text("Change how the files are read").click()
    page.get_by_label("Time zone of the meter's clock").fill("Nowhere")
    expect(page.locator("#store")).to_be_hidden()
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_role("alert")).to_contain_text("Give a time zone")
    page.get_by_label("Time zone of the meter's clock").fill("UTC")
    press(page, "Read again", "Ready")
    press(page, "Import 1 file", "Stored")
    assert device.summary(1_741_860_000, 1_741_860_003)["laeq_db"] == 60


def test_staff_import_and_undo_only_in_their_own_sites_and_with_the_permission(
    page, product, device, make_device, make_user, sign_in, tmp_path
):
    other = make_device()
    (path := tmp_path / "log.csv").write_text(layouts.cense())
    product.run("import", path, "--sensor", device.slug)
    record = device.sensor.imports.get()
    assert "/admin/login/" in page.request.get("/admin/upload/imports").url

    def attempts(user):
        page.context.clear_cookies()
        sign_in(user)
        token = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")
        form = {"csrfmiddlewaretoken": token, "sensor": device.slug, "files": '[{"name": "a", "size": 1}]'}
        listing = page.request.get("/admin/upload/imports")
        return (
            [row["may_undo"] for row in listing.json()["imports"]] if listing.ok else listing.status,
            page.request.post("/admin/upload/jobs", form=form).status,
            page.request.post(f"/admin/upload/imports/{record.pk}/undo", form=form).status,
        )

    outsider = make_user(*EVERYTHING, sites=[other.site], is_staff=True)
    device.site.guests.add(outsider)
    assert attempts(outsider) == ([], 400, 404)
    assert attempts(make_user(sites=[device.site], is_staff=True)) == (403, 400, 404)
    assert attempts(make_user("add_import", sites=[device.site], is_staff=True)) == ([False], 202, 404)
    page.goto("/admin/")
    page.get_by_role("link", name="File imports").click()
    expect(page.locator("#imports")).to_contain_text("By command")
