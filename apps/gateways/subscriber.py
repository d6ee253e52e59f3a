"""One broker's connection. A message is acknowledged only after its commit, so until then the broker keeps it."""

import logging
import socket
import ssl
import threading
import time
from typing import Any

from django.db import connection
from django.db.models import F
from django.utils import timezone
from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from apps.alerts.addresses import PrivateAddressError, connect
from apps.gateways.inbox import OUTAGES, Inbox
from apps.gateways.models import HEARTBEAT_S, Broker

KEEPALIVE_S = 60
MAX_PAUSE_S = 30
REPORT_S = 1
OUTAGE_PAUSE_S = 2
READS_AT_ONCE = 200

logger = logging.getLogger(__name__)


class Subscriber(threading.Thread):
    """One thread reads, stores and acknowledges, so a receipt can never be used on a later connection."""

    def __init__(self, broker: Broker) -> None:
        super().__init__(daemon=True)
        self.broker, self.stopping = broker, threading.Event()
        self.inbox = Inbox(broker, self._refuse)
        self.client = _client(broker)
        self.client.on_connect, self.client.on_subscribe = self._on_connect, self._on_subscribe
        self.client.on_message = self._on_message
        self._open = self._subscribed = False
        self._objection = ""  # the broker's own reason for ending this connection
        self._failures = self._messages = self._refusals = 0
        self._news: dict[str, Any] = {"connected": False}
        self._connect_at = self._store_at = 0.0
        self._reported_at = self._logged_at = -float("inf")

    def run(self) -> None:
        try:
            while not self.stopping.is_set():
                self._exchange(wait_s=0 if self._store() else 0.5)
            while self._store():  # those of QoS 0 are nowhere else
                pass
            self._acknowledge()
            self._disconnect()
            self._news["connected"], self._reported_at = False, -float("inf")
            self._store()
        finally:
            connection.close()

    def _store(self) -> bool:
        if time.monotonic() < self._store_at:
            return False
        try:
            worked = self.inbox.work()
            self._report()
        except OUTAGES as error:
            if not self._store_at:
                logger.warning("%s: messages wait, since the database is unavailable: %s", self.broker, error)
            connection.close()
            self._store_at = time.monotonic() + OUTAGE_PAUSE_S
            return False
        self._store_at = 0
        return worked

    def _exchange(self, wait_s: float) -> None:
        if not self._open:
            if time.monotonic() >= self._connect_at and not self.inbox.full:
                self._connect()
            else:
                self.stopping.wait(wait_s)
            return
        self._acknowledge()
        for _ in range(READS_AT_ONCE):  # each reads one packet, and a sender's messages are stored together
            before = self._messages
            result = self.client.loop(wait_s)
            if self.inbox.full:
                self._objection = "Messages come faster than they can be stored, so the broker is left to hold them."
            if self._objection:
                self._disconnect()
            if self._objection or result != MQTTErrorCode.MQTT_ERR_SUCCESS:
                hint = "" if self.client.is_connected() or self._subscribed else " Does this port want TLS, or not?"
                return self._fail(self._objection or f"The connection was lost.{hint}")
            if self._messages == before:
                return
            wait_s = 0

    def _acknowledge(self) -> None:
        for receipt in self.inbox.finished():
            self.client.ack(receipt, 1)

    def _connect(self) -> None:
        self._objection = ""
        try:
            self.client.connect(self.broker.host, self.broker.port, KEEPALIVE_S)
            self._open = True
        except PrivateAddressError as error:
            self._fail(str(error))
        except ssl.SSLCertVerificationError as error:
            self._fail(f"Its certificate is not trusted: {error.verify_message.rstrip('.')}.")
        except (ssl.SSLError, ConnectionResetError) as error:
            self._fail(f"TLS failed: {error.strerror}. Is this the broker's port for TLS?")
        except (OSError, ValueError) as error:
            self._fail(f"It cannot be reached: {getattr(error, 'strerror', None) or error}.")

    def _disconnect(self) -> None:
        if self.client.socket():
            self.client.disconnect()

    def _fail(self, error: str) -> None:
        if not self._failures:
            logger.warning("%s: %s", self.broker, error)
        self.inbox.forget_receipts()
        self._open = self._subscribed = False
        self._connect_at = time.monotonic() + min(2 ** min(self._failures, 10), MAX_PAUSE_S)
        self._failures += 1
        self._news |= {"connected": False, "error": error, "error_at": timezone.now()}

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            self._objection = f"It refuses the connection: {reason}."
            return
        if self.broker.subscribed not in ("", self.broker.topic):
            client.unsubscribe(self.broker.subscribed)
        client.subscribe(self.broker.topic, qos=1)

    def _on_subscribe(self, client: Client, _: Any, mid: int, reasons: list[ReasonCode], properties: Any) -> None:
        if reasons[0].is_failure:
            self._objection = "It refuses the subscription. May this user read the topic?"
            return
        self._subscribed, self._failures = True, 0
        self._news |= {"connected": True, "subscribed": self.broker.topic}

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        self._messages += 1
        self._news["message_at"] = timezone.now()
        # The session may still hold messages of an earlier topic.
        ours = topic_matches_sub(self.broker.topic, message.topic)
        sender = self.broker.name_in(message.topic) if ours else None
        self.inbox.add(sender, bytes(message.payload), message.mid if message.qos else None)

    def _refuse(self, reason: str) -> None:
        self._refusals += 1
        self._news |= {"refusal": reason, "refusal_at": timezone.now()}
        if time.monotonic() - self._logged_at > 60:
            self._logged_at = time.monotonic()
            logger.warning("%s: refused, from %s", self.broker, reason)

    def _report(self) -> None:
        if time.monotonic() - self._reported_at < (REPORT_S if self._news else HEARTBEAT_S):
            return
        counts = {"messages": F("messages") + self._messages, "refusals": F("refusals") + self._refusals}
        Broker.objects.filter(pk=self.broker.pk).update(**self._news, **counts, reported_at=timezone.now())
        self._news, self._messages, self._refusals, self._reported_at = {}, 0, 0, time.monotonic()


class _GuardedClient(Client):
    def _create_socket_connection(self) -> socket.socket:
        """TLS is then set up on this socket, and checks the certificate against the name."""
        return connect(self.host, self.port, self.connect_timeout)


def _client(broker: Broker) -> Client:
    # With MQTT 3.1.1, which every broker speaks, a session that is not clean lasts until the broker expires it.
    client = (Client if broker.private_allowed else _GuardedClient)(
        CallbackAPIVersion.VERSION2, broker.client_id, clean_session=False, manual_ack=True, reconnect_on_failure=False
    )
    if broker.username:
        client.username_pw_set(broker.username, broker.password or None)
    if broker.tls:
        client.tls_set_context(ssl.create_default_context(cadata=broker.authority or None))
    return client
