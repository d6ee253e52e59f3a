import pytest
from django.test import override_settings

from apps.alerts import outbox
from apps.alerts.models import Episode
from apps.sensors.stamps import iso
from tests.product import Product, eventually


@pytest.fixture
def begin(device, start_s):
    def begin(rule, **fields):
        known = {"sensor": device.sensor, "trouble": "silent", "start_s": start_s, "last_s": start_s}
        Episode.objects.create(rule=rule, facts={"heard_s": start_s}, **known, **fields)
        outbox.tell(rule, start_s)

    return begin


def deliver(rule, now_s):
    outbox.deliver(rule.messages.all(), lambda: now_s)
    return [(message.state, message.attempts) for message in rule.messages.order_by("pk")]


def test_a_failed_message_is_retried_in_order_under_the_same_id(device, make_rule, begin, hook, start_s):
    rule, hook.answer = make_rule(device.site, emails="", webhook_url=hook.url), 503
    begin(rule, ending="calm")
    assert deliver(rule, start_s) == deliver(rule, start_s + 9) == [("waiting", 1), ("waiting", 0)]
    assert "503" in rule.messages.last().error
    assert deliver(rule, start_s + 10) == deliver(rule, start_s + 29) == [("waiting", 2), ("waiting", 0)]
    hook.answer = 204
    assert deliver(rule, start_s + 30) == [("sent", 3), ("sent", 1)]
    assert [body["type"] for body in hook.bodies] == ["episode.began"] * 3 + ["episode.ended"]
    assert len({request.headers["webhook-id"] for request in hook.requests}) == 2


def test_it_is_given_up_after_three_days_and_can_be_tried_again(device, make_rule, begin, hook, start_s):
    rule, hook.answer = make_rule(device.site, emails="", webhook_url=hook.url), 500
    begin(rule)
    late_s = start_s + outbox.GIVE_UP_S
    assert deliver(rule, late_s) == [("failed", 1)]
    hook.answer = 200
    outbox.retry(rule.messages.all(), late_s)
    assert deliver(rule, late_s) == [("sent", 2)]


def test_one_bad_address_holds_up_no_other(device, make_rule, begin, mailbox, start_s):
    rule = make_rule(device.site, name="Two\nlines é", emails="gone@town.test; full@town.test\nfine@town.test")
    mailbox.refusals = {"gone@town.test": "550 No such user", "full@town.test": "452 Mailbox full"}
    begin(rule)
    assert deliver(rule, start_s) == [("failed", 1), ("waiting", 1), ("sent", 1)]
    assert "550 No such user" in rule.messages.last().error
    assert mailbox.subjects == [f"Two lines é, at {device.slug}"]
    rule.emails = "fine@town.test"
    rule.save()
    mailbox.refusals = {}
    assert deliver(rule, start_s + 60)[1] == ("failed", 2)
    assert len(mailbox.mails) == 1


def test_mail_waits_for_a_server_to_be_set(device, make_rule, begin, mailbox, start_s):
    rule = make_rule(device.site)
    begin(rule)
    with override_settings(EMAIL_CONFIGURED=False):
        assert deliver(rule, start_s) == [("waiting", 1)]
    assert "EMAIL_URL" in rule.messages.get().error
    assert deliver(rule, start_s + 60) == [("sent", 2)]


def test_news_that_trickles_in_is_gathered_and_none_is_lost(device, make_rule, hook, start_s):
    rule = make_rule(device.site, emails="", webhook_url=hook.url)
    for now_s in range(start_s, start_s + 1200, 20):
        known = {"start_s": now_s, "last_s": now_s, "ending": "calm", "told_start": True}
        Episode.objects.create(rule=rule, sensor=device.sensor, trouble="silent", **known)
        outbox.tell(rule, now_s)
    outbox.tell(rule, start_s + 1800)
    assert deliver(rule, start_s + 1800) == [("sent", 1)] * (outbox.BURST + 2)
    told = [episode["id"] for body in hook.bodies for episode in body["episodes"]]
    assert told == sorted(rule.episodes.values_list("pk", flat=True))


RULE = """
from apps.alerts.models import Rule, Site
Rule.objects.create(site=Site.objects.get(), name="Loud", limit_db=65, minutes=2, emails="a@b.test", webhook_url={!r})
"""


def test_the_running_product_sends_by_itself_and_keeps_its_outbox_through_a_kill(home, mailbox, hook, start_s):
    env = {"EMAIL_URL": f"smtp://127.0.0.1:{mailbox.port}", "TIERCE_WEBHOOK_NETWORKS": "127.0.0.1/32"}
    hook.answer = 503
    with Product(home, env=env) as product:
        product.run("site", "add", "town", "--timezone", "UTC")
        token = product.run("sensor", "add", "quay", "--site", "town", "--lat", 1, "--lon", 1).stdout.split()[-1]
        product.run("manage", "shell", "-c", RULE.format(hook.url))
        batch = {"start": iso(start_s + 3420), "period_s": 1, "bands_hz": [1000], "levels_db": [[75]] * 180}
        product.http.post("/api/v1/sensors/quay/frames", json=batch, headers={"Authorization": f"Bearer {token}"})
        eventually(lambda: mailbox.mails and hook.requests, 120)
        product.child("background").kill()
        failed, hook.answer = len(hook.requests), 200
        eventually(lambda: len(hook.requests) > failed, 120)
        assert mailbox.subjects == ["Loud, at quay"]
        assert f"{product.url}/sensors/quay/?start=" in mailbox.mails[0].get_content()
        assert len({request.headers["webhook-id"] for request in hook.requests}) == 1
        assert "s3cret" not in product.output
