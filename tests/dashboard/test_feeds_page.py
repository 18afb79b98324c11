from datetime import timedelta

import pytest
from django.utils import timezone

from newsroom.models import AuditEntry, Role
from tests.harness.person import Person, words

FORM = {"url": "https://me:hush@news.test/feed", "id_from": "guid", "interval_minutes": 2}
pytestmark = pytest.mark.usefixtures("offline")


def test_an_admin_adds_changes_pauses_and_removes_a_feed(site, member):
    admin = Person(site, member(site, Role.ADMIN))
    assert "Enter a full address" in words(
        admin.post("feed_new", status=200, **FORM | {"url": "x"})
    )
    admin.post("feed_new", **FORM)
    assert "already has this feed" in words(admin.post("feed_new", status=200, **FORM))
    pk = site.feeds.get().pk
    admin.post("feed", pk, **FORM, section="Sport")
    admin.post("feed_pause", pk, active="off")
    assert site.feeds.values_list("section", "active").get() == ("Sport", False)
    admin.post("feed_pause", pk, active="on")
    assert "Its stories stay" in admin.read("feed_remove", pk)
    admin.post("feed_remove", pk)
    verbs = [
        entry.summary.split()[0] for entry in AuditEntry.objects.filter(actor=admin.user.username)
    ]
    assert verbs == ["Removed", "Resumed", "Paused", "Changed", "Added"]


def test_others_see_its_faults_but_not_its_password_and_editors_may_poll(node, member):
    later = timezone.now() + timedelta(minutes=9)
    faults = {"failures": 2, "last_error": "<b>Down</b>", "warnings": "Skipped entry 2"}
    feed = node.site.feeds.create(url=FORM["url"], next_poll_at=later, **faults)
    viewer, editor = (Person(node.site, member(node.site, r)) for r in (Role.VIEWER, Role.EDITOR))
    assert "Failed 2 times in a row. <b>Down</b> Skipped entry 2" in viewer.read("feeds")
    assert "hush" not in editor.get("feeds").text
    viewer.post("feed_poll", feed.pk, status=403)
    for name in ("feed", "feed_pause", "feed_remove"):
        editor.post(name, feed.pk, status=403)
    editor.post("feed_poll", feed.pk)
    assert node.site.feeds.due().exists()
    rival = node.another_site().site
    Person(rival, member(rival, Role.ADMIN)).post("feed_remove", feed.pk, status=404)
