"""Sensors that keep sending to a product of a test's own, whatever befalls it, and the proof that nothing was lost."""

import json
import threading
import time
from collections import Counter
from contextlib import closing
from itertools import count

import httpx
import numpy as np
import psycopg2

from apps.ingest import codec
from apps.ingest.sending import batches
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.binary import BINARY_TYPE, write_binary
from ml.acoustics.frames import US, Frames, join
from tests.product import eventually
from tests.sensors import T0, street

SENSORS = 6  # every other one sends the present, and the rest a backlog
PATIENCE_S = 120
_ADD = """
import json
from django.contrib.gis.geos import Point
from apps.sensors.models import *
site = Site.objects.create(slug="town", name="Town", timezone="UTC", public=True)
sensors = [Sensor.objects.create(site=site, slug=f"{kind}-{n}") for kind in ("shaken", "calm") for n in range(%d)]
[sensor.place(THE_BEGINNING, position=Point(0, 0)) for sensor in sensors]
print(json.dumps({sensor.slug: sensor.rotate_token() for sensor in sensors}))
"""


class Town:
    def __init__(self, product):
        self.product, self.levels_db = product, street(60)
        self.tokens = json.loads(product.run("manage", "shell", "-c", _ADD % SENSORS).stdout.splitlines()[-1])
        self.acknowledged = [[] for _ in range(SENSORS)]
        self.answers, self.wrong, self.stopping = Counter(), [], threading.Event()
        self.senders = [threading.Thread(target=self._send, args=[n], daemon=True) for n in range(SENSORS)]

    def __enter__(self):
        for sender in self.senders:
            sender.start()
        self.await_progress()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        for sender in self.senders:
            sender.join(PATIENCE_S)

    def await_progress(self):
        """Until the product is whole, and every sensor has had a batch acknowledged and analysed."""
        eventually(lambda: self.product.process.poll() is not None or self.product.healthy(), PATIENCE_S)
        assert self.product.process.poll() is None, self.product.output
        counts = [len(own) + 1 for own in self.acknowledged]
        eventually(lambda: self.wrong or all(map(int.__gt__, map(len, self.acknowledged), counts)), PATIENCE_S)
        assert not self.wrong
        ((newest,),) = self.rows("SELECT coalesce(max(id), 0) FROM ingest_pending")
        eventually(lambda: not self.rows(f"SELECT 1 FROM ingest_pending WHERE id <= {newest}"), PATIENCE_S)

    def assert_nothing_is_lost(self):
        """Each acknowledged frame is stored once, and the figures are those of a twin that was sent them in peace."""
        assert not self.wrong
        for number, own in enumerate(self.acknowledged):
            (sent,) = join(own)
            blocks = self.rows(
                "SELECT data, start_us FROM ingest_block JOIN sensors_sensor sensor ON sensor.id = sensor_id "
                f"WHERE slug = 'shaken-{number}'"
            )
            (stored,) = join(codec.decode(*block) for block in blocks)
            assert np.array_equal(stored.start_us, sent.start_us)
            assert np.array_equal(stored.tenths, sent.tenths)
            for batch in batches(sent, 600):
                assert self._post(self.product.http, f"calm-{number}", batch).status_code == 201
        eventually(lambda: not self.rows("SELECT 1 FROM ingest_pending"), PATIENCE_S)
        for number, own in enumerate(self.acknowledged):
            shaken, calm = (self._summary(f"{kind}-{number}") for kind in ("shaken", "calm"))
            assert shaken["frames"] == sum(map(len, own))
            assert shaken == calm

    def rows(self, sql):
        host = str(self.product.home / "run" / "postgres")
        with closing(psycopg2.connect(host=host, user="tierce", dbname="tierce")) as link, link.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall()

    def _summary(self, slug):
        # A thread whose connection died with the database learns of that by failing once.
        answer = eventually(
            lambda: (got := self.product.http.get(f"/api/v1/sensors/{slug}/summary")).is_success and got
        )
        return answer.json() | {"sensor": None}

    def _send(self, number):
        """A batch is sent again until it is acknowledged, and never after."""
        start_s, size = (T0, 40) if number % 2 else (int(time.time()), 1)
        with httpx.Client(base_url=self.product.url, trust_env=False, timeout=PATIENCE_S, verify=False) as client:
            for first in count(0, size):
                levels_db = self.levels_db.take(range(first + number, first + number + size), axis=0, mode="wrap")
                batch = Frames.of(start_s * US + first * 125_000, 125_000, STANDARD_HZ, "Z", levels_db)
                while not self._is_taken(client, f"shaken-{number}", batch):
                    if self.wrong or self.product.process.poll() is not None:
                        return
                    time.sleep(0.2)
                self.acknowledged[number].append(batch)
                if self.stopping.wait(0.125):
                    return

    def _is_taken(self, client, slug, batch):
        try:
            answer = self._post(client, slug, batch)
        except httpx.TransportError:
            self.answers["cut off"] += 1
            return False
        self.answers[answer.status_code] += 1
        if not (answer.is_success or (answer.status_code in (429, 503) and "Retry-After" in answer.headers)):
            self.wrong.append((answer.status_code, answer.text))
        return answer.is_success

    def _post(self, client, slug, batch):
        headers = {"Authorization": f"Bearer {self.tokens[slug]}", "Content-Type": BINARY_TYPE}
        return client.post(f"/api/v1/sensors/{slug}/frames", content=write_binary(batch), headers=headers)
