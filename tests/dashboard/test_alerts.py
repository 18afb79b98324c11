"""The webhook, against a receiver on loopback."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from dashboard.alerts.tasks import notify, send_alerts
from dashboard.models import Alert
from dashboard.tasks import SCHEDULE
from experiments.models import HealthCount, Insight
from newsroom.actions.base import OPERATOR, SYSTEM, record
from newsroom.actions.sites import configure_site
from tests.harness.past_views import past_views
from tests.harness.person import words
from tests.harness.publisher_site import Listener

EVENING = datetime(2026, 6, 9, 20, tzinfo=UTC)


class Receiver(Listener):
    status = 200

    def __init__(self):
        super().__init__()
        self.bodies = []

    def answer(self, request, body):
        self.bodies.append(json.loads(body))
        return self.status, {}, b""

    def kinds(self):
        return [body["kind"] for body in self.bodies]


@pytest.fixture
def hook(site, settings):
    settings.ALLOW_PRIVATE_URLS = True
    with closing(Receiver()) as receiver, time_machine.travel(EVENING, tick=False) as clock:
        configure_site(OPERATOR, site, webhook_url=f"{receiver.url}/hooks/hush")
        receiver.clock = clock
        yield receiver


def test_each_alert_goes_out_once(node, site, hook):
    site.feeds.create(url="https://news.example/rss?token=x", failures=3, last_error="HTTP 500.")
    for name, count in (("pick", 200), ("fallback", 80)):
        HealthCount.objects.create(site_id=site.pk, time=time.time(), name=name, count=count)
    record(SYSTEM, site, "headline_test_decided", "“<!channel>” won")
    record(SYSTEM, node.another_site().site, "headline_test_decided", "Not ours")
    for _ in range(2):
        notify(site.pk)
        hook.clock.shift(60)
    assert hook.kinds() == ["feed_dead", "fallbacks_high", "test_decided"]
    assert "token" not in hook.bodies[0]["text"]
    assert "40% of slots" in hook.bodies[1]["text"]
    assert hook.bodies[2]["text"] == "The Example: “&lt;!channel&gt;” won"
    assert send_alerts.name in SCHEDULE


def test_the_morning_message_follows_the_newsrooms_clock(node, site, hook):
    configure_site(OPERATOR, site, time_zone="Europe/Amsterdam")
    past_views(node.slot, time.time(), ["a0"], 50, 5)
    day = {"first_day": EVENING.date(), "day": EVENING.date(), "performance": 1, "average": 2}
    Insight.objects.create(site=site, segment=1, description="sailing", readers=900, **day)
    for hour, sent in ((4, 0), (5, 1), (6, 1)):
        hook.clock.move_to(datetime(2026, 6, 10, hour, 5, tzinfo=UTC))
        notify(site.pk)
        assert len(hook.bodies) == sent
    assert "Yesterday: 50 views, 5 clicks (10.0%)" in hook.bodies[0]["message"]
    assert "interested in sailing" in hook.bodies[0]["message"]


def test_a_failed_delivery_is_retried_later(site, hook):
    record(SYSTEM, site, "experiment_verdict", "b does better")
    hook.status = 500
    notify(site.pk), notify(site.pk)
    assert len(hook.bodies) == 1
    assert "500" in Alert.objects.get().error
    hook.status = 200
    hook.clock.shift(timedelta(minutes=2))
    notify(site.pk)
    assert Alert.objects.get().sent_at
    assert hook.bodies[0] == hook.bodies[1]


def test_the_page_tests_the_webhook_and_keeps_its_address_quiet(hook, admin):
    admin.post("webhook_test")
    text = admin.get("settings").text
    assert "was delivered" in text
    assert "hush" not in text + admin.get("activity").text
    assert hook.kinds() == ["test"]


def test_a_private_address_is_refused_by_default(hook, admin, settings):
    settings.ALLOW_PRIVATE_URLS = False
    assert "private" in words(admin.post("webhook", webhook_url=hook.url, status=200)).lower()
    admin.post("webhook_test")
    assert "was not delivered" in admin.read("settings")
    assert not hook.bodies
