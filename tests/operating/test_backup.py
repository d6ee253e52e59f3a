"""Backups are taken from the product that serves all the tests, so they hold whatever those have made."""

import os
import stat
import sys
import threading
import zipfile
from contextlib import closing

import httpx
import psycopg2
import pytest
import zstandard
from django.db import connection

from ml.errors import InputError
from tests.conftest import PASSWORD
from tests.operating.servers import signed_in
from tests.product import Product, eventually, run
from tests.sensors import T0, Device
from tierce import backups
from tierce.cli.options import progress


def ask(env, sql):
    with closing(psycopg2.connect(env["DATABASE_URL"].replace("postgis:", "postgresql:"))) as link, link:
        (cursor := link.cursor()).execute(sql)
        return cursor.fetchall() if cursor.description else None


def test_a_backup_taken_under_load_is_restored_whole_with_its_tokens_and_sign_ins(
    product, make_device, make_user, home, tmp_path
):
    device, path = make_device(public=False), tmp_path / "town.backup"
    user, sent, done = make_user(sites=[device.site]), [], threading.Event()
    with closing(signed_in(product.url, user.username, PASSWORD)) as browser:
        cookies = dict(browser.cookies)

    def keep_sending():
        while not done.wait(0.06):
            device.send_level(T0 + 2 * len(sent), 50, count=2)
            sent.append(True)

    (sender := threading.Thread(target=keep_sending)).start()
    try:
        before = eventually(lambda: len(sent))
        product.run("backup", path)
    finally:
        done.set()
        sender.join()
    assert len(sent) > before
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert [file.name for file in tmp_path.iterdir()] == [path.name]
    saved = {table.name for table in backups.check(path, progress).tables}
    assert set(connection.introspection.table_names()) - saved == {"django_migrations"}

    run("restore", path, env=os.environ | {"TIERCE_HOME": str(home)})
    with Product(home) as restored:
        twin = Device(restored.http, device.sensor, device.token, device.key)

        def summary():
            return twin.get("summary", admin=True).raise_for_status().json()

        eventually(lambda: not summary()["pending_s"], 120)
        frames = summary()["frames"]
        assert 2 * before <= frames <= 2 * len(sent)
        assert summary() == device.summary(T0, T0 + frames)
        assert twin.get("summary").status_code == 404
        assert httpx.get(f"{restored.url}{twin.path}/summary", cookies=cookies, trust_env=False).status_code == 200
        signed_in(restored.url, user.username, PASSWORD).close()
        twin.send_level(T0 + frames, 60)
        eventually(lambda: summary()["frames"] == frames + 1, 120)
        assert "already running" in restored.run("restore", path, "--force", succeeds=False).stderr


@pytest.fixture
def saved(product, device, tmp_path):
    device.send_level(T0, 50)
    with (path := tmp_path / "saved.backup").open("wb") as file, closing(connection):
        backups.write(file, progress)
    return path


def rewritten(path, name, change):
    """A backup that is wrong although its checksums are right."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(other := path.with_name("other.backup"), "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return other


def test_an_older_backup_is_migrated_and_a_refused_or_failed_restore_changes_nothing(servers, saved, tmp_path):
    old = """
import django; django.setup()
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
connection.prepare_database()
state = MigrationExecutor(connection).migrate([("soundscape", "0001_initial"), ("ingest", "0001_initial")])
site = state.apps.get_model("sensors", "Site").objects.create(slug="old", name="Old", timezone="UTC")
state.apps.get_model("sensors", "Sensor").objects.create(slug="old-1", site=site)
"""
    run("-c", old, command=[sys.executable], env=servers)
    ask(servers, "CREATE TABLE notes AS SELECT 'not ours' AS note")
    count = "SELECT count(*) FROM django_migrations"
    before = ask(servers, count)
    run("backup", older := tmp_path / "older.backup", env=servers)
    assert "--force" in run("restore", saved, env=servers, succeeds=False).stderr
    broken = rewritten(saved, "sensors_site.copy.zst", lambda data: data[: len(data) // 2])
    run("restore", broken, "--force", env=servers, succeeds=False)
    assert (ask(servers, count), ask(servers, "SELECT slug FROM sensors_site")) == (before, [("old",)])

    ask(servers, "UPDATE sensors_sensor SET slug = 'changed'")
    run("restore", older, "--force", env=servers)
    assert ask(servers, count) > before
    assert ask(servers, "SELECT slug, public, note FROM sensors_sensor, notes") == [("old-1", True, "not ours")]
    assert ask(servers, "SELECT 1 FROM auth_permission WHERE codename = 'add_broker'")


def test_a_copy_leaves_a_brokers_frames_to_the_original_but_a_restore_in_place_carries_on(servers, tmp_path):
    add = """
from apps.gateways.models import Broker
from apps.sensors.models import Site
site = Site.objects.create(slug="town", name="Town", timezone="UTC")
for name in ("ours", "theirs"):
    Broker.objects.create(site=site, host=f"{name}.invalid")
"""
    run("manage", "shell", "-c", add, env=servers)
    run("backup", path := tmp_path / "town.backup", env=servers)
    ask(servers, "DELETE FROM gateways_broker WHERE host = 'theirs.invalid'")
    assert "switched off: theirs.invalid:8883." in run("restore", path, "--force", env=servers).stderr
    assert dict(ask(servers, "SELECT host, enabled FROM gateways_broker")) == {
        "ours.invalid": True,
        "theirs.invalid": False,
    }


def test_a_restore_is_refused_by_a_running_or_older_tierce(product, saved, home):
    from tierce.home import database_url, redis_url

    env = os.environ | {"TIERCE_HOME": str(home), "DATABASE_URL": database_url(), "REDIS_URL": redis_url()}
    assert "is running" in run("restore", saved, "--force", env=env, succeeds=False).stderr
    newer = rewritten(saved, backups.MANIFEST, lambda text: text.replace(b"0001_initial", b"0999_future", 1))
    assert "newer Tierce" in run("restore", newer, "--force", env=env, succeeds=False).stderr


def test_damage_is_found_and_no_file_is_overwritten(product, saved):
    whole = saved.read_bytes()
    assert "--force" in product.run("backup", saved, succeeds=False).stderr
    assert "is whole" in run("restore", "--check", saved).stdout
    at = whole.rindex(zstandard.FRAME_HEADER) + 8  # in a table's rows
    for damaged in (b"", b"a,b\n1,2\n", whole[:-100], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
        saved.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            backups.check(saved, progress)
