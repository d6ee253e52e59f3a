"""Commands that work on a running product."""

import time

from apps.sensors.models import Site
from tests.sensors import T0, stamp, street, write_frames


def test_a_new_site_is_private_and_a_sensors_token_is_the_last_line(product):
    product.run("site", "add", "by-command", "--timezone", "Europe/Rome", "--periods", "6,20,22")
    token = product.run(
        "sensor", "add", "by-command-1", "--site", "by-command", "--lat", 41.9, "--lon", -12.5
    ).stdout.splitlines()[-1]
    batch = {"start": stamp(T0), "period_s": 1, "levels_db": [[50] * 29]}
    assert product.http.post(
        "/api/v1/sensors/by-command-1/frames", json=batch, headers={"Authorization": f"Bearer {token}"}
    ).is_success
    site = Site.objects.get(slug="by-command")
    assert (site.public, site.sensors.get().placement.position.coords) == (False, (-12.5, 41.9))


def test_mistakes_are_named(product, device):
    add = ("sensor", "add", "x", "--site")
    for arguments, cause in [
        (("site", "add", "x", "--timezone", "Paris"), "not a time zone"),
        (("site", "add", "x", "--timezone", "UTC", "--periods", "19,7,23"), "in that order"),
        (("site", "add", device.site.slug, "--timezone", "UTC"), "already exists"),
        ((*add, "nowhere", "--lat", 0, "--lon", 0), "no site nowhere"),
        ((*add, device.site.slug, "--lat", 91, "--lon", 0), "latitude"),
    ]:
        assert cause in product.run(*arguments, succeeds=False).stderr


def test_admin_makes_an_administrator_and_resets_the_password(product):
    from django.contrib.auth.models import User

    first, second = (product.run("admin", "second-admin").stdout.splitlines()[-1] for _ in range(2))
    user = User.objects.get(username="second-admin", is_superuser=True)
    assert (user.check_password(first), user.check_password(second)) == (False, True)


def test_importing_twice_changes_nothing(product, device, tmp_path):
    path = write_frames(tmp_path / "a.csv", street(10), start_s=T0)
    assert "80 frames stored" in product.run("import", path, "--sensor", device.slug).stdout
    before = device.summary()
    assert "0 frames stored, 80 already there" in product.run("import", path, "--sensor", device.slug).stdout
    assert device.summary() == before
    assert before["start"] == "2025-03-10T10:00:00Z"


def test_a_file_with_no_clock_needs_its_start(product, device, tmp_path):
    path = write_frames(tmp_path / "a.csv", street(10))
    assert "--start" in product.run("import", path, "--sensor", device.slug, succeeds=False).stderr
    product.run("import", path, "--sensor", device.slug, "--start", stamp(T0))
    assert device.summary(T0, T0 + 10)["coverage"] == 1


def test_one_bad_file_stores_none(product, device, tmp_path):
    (bad := tmp_path / "bad.csv").write_text("not frames")
    good = write_frames(tmp_path / "a.csv", street(2), start_s=T0)
    assert "bad.csv" in product.run("import", good, bad, "--sensor", device.slug, succeeds=False).stderr
    assert not device.sensor.blocks.exists()


def test_local_stamps_are_in_the_sites_zone_and_repeated_ones_are_all_frames(product, make_device, tmp_path):
    device = make_device(timezone="Europe/Paris")
    (path := tmp_path / "a.csv").write_text(
        "time,1000\n" + "".join(f"2025-03-10 11:00:0{s},{50 + n}\n" for n, s in enumerate("012234"))
    )
    for _ in range(2):
        product.run("import", path, "--sensor", device.slug)
    assert device.summary(T0, T0 + 5)["frames"] == 6


def test_replay_sends_at_the_files_own_pace_and_leaves_the_token_working(product, device, tmp_path):
    began_s = time.time()
    product.run("replay", write_frames(tmp_path / "a.csv", street(4)), "--sensor", device.slug)
    blocks = list(device.sensor.blocks.order_by("start_us"))
    assert len(blocks) == 4
    assert began_s - 1 <= blocks[0].start_us / 1e6 < blocks[-1].end_us / 1e6 <= time.time()
    assert device.summary()["frames"] == 32
    device.send_level(T0, 50)


def test_replay_sends_repeated_stamps_as_frames(product, device, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "time_s,1000\n" + "".join(f"{s},{50 + n}\n" for n, s in enumerate("012234"))
    )
    product.run("replay", path, "--sensor", device.slug, "--speed", 100)
    assert device.summary()["frames"] == 6


def test_the_openapi_description_is_valid_and_whole(product):
    schema = product.run("manage", "spectacular", "--validate", "--fail-on-warn").stdout
    assert all(name in schema for name in ("/frames:", "/summary:", "/scene:", "sensors.geojson:", "sensorToken"))
    assert "No changes" in product.run("manage", "makemigrations", "--check", "--dry-run").stdout
