"""Makes the database that the first release would have left in TIERCE_HOME, with two blocks of one sensor."""

import django
from django.db import connection

from tests.sensors import T0
from tierce.embedded.servers import servers

TOKEN, KEY = "tierce_s_" + "1" * 32, "tierce_k_" + "2" * 32
# As that release wrote 900 s of 40 and 60 dB in turn, at 1 kHz.
BLOCK = (
    "015a0000004000000000840340420f000000000028b52ffd6408065400001820908f01007eabdc105500001803010101007e2b300431dba7a3"
)
STARTS_S = (T0 + 130, T0 + 36 * 3600)


def fill(model):
    from django.contrib.gis.geos import LineString, Point

    from apps.sensors.tokens import digest

    site = model("sensors.Site").objects.create(slug="old", name="Old", timezone="Europe/Paris", tiles_url="")
    site.members.add(user := model("auth.User").objects.create(username="officer"))
    model("sensors.ApiKey").objects.create(user=user, digest=digest(KEY))
    model("maps.Shape").objects.create(
        site=site, kind="street", name="Quai des Indes", geometry=LineString((-3.36, 47.75), (-3.361, 47.75))
    )
    sensor = model("sensors.Sensor").objects.create(slug="quay", site=site, token_digest=digest(TOKEN))
    model("sensors.Placement").objects.create(sensor=sensor, position=Point(-3.36, 47.75), calibration_db=2)
    for start_s in STARTS_S:
        times = {"start_us": start_s * 10**6, "end_us": (start_s + 900) * 10**6, "shift_us": 0}
        model("ingest.Block").objects.create(sensor=sensor, data=bytes.fromhex(BLOCK), **times)
    model("ingest.Pending").objects.create(sensor=sensor, start_s=STARTS_S[1], end_s=STARTS_S[1] + 600)
    # Their layout is never read again, so its version stands for it.
    model("soundscape.Minute").objects.create(sensor=sensor, start_s=T0 + 120, heard=0, seconds=b"\x01")
    model("soundscape.Rollup").objects.create(sensor=sensor, unit="h", start_s=T0, tally=b"\x01")
    times = dict.fromkeys(("start_s", "end_s", "newest_s", "stale_at_s", "rolled_s"), T0 + 3600)
    model("soundscape.Latest").objects.create(sensor=sensor, timezone=site.timezone, summary={}, **times)


if __name__ == "__main__":
    with servers(borrow=False):
        django.setup()
        from django.db.migrations.executor import MigrationExecutor

        connection.prepare_database()
        executor = MigrationExecutor(connection)
        targets = [node for node in executor.loader.graph.leaf_nodes() if node[0] in ("auth", "admin", "sessions")]
        targets += [(app, "0001_initial") for app in ("sensors", "ingest", "soundscape", "maps")]
        fill(executor.migrate(targets).apps.get_model)
        connection.close()
