"""Site and slot settings, and key rotation."""

from datetime import timedelta

import time_machine
from django.utils import timezone

from experiments.models import Phase
from tests.harness.person import words


def as_posted(form):
    values = {field.name: field.value() for field in form}
    return {name: value for name, value in values.items() if value not in (None, False)}


def test_the_site_is_configured_or_told_what_is_wrong(site, admin):
    data = as_posted(admin.get("settings").context["form"])
    refused = admin.post("settings", status=200, **data | {"time_zone": "Mars/Olympus"})
    assert "is not a time zone" in words(refused)
    changes = {"time_zone": "Asia/Tokyo", "origins": "https://a.example/x\nhttps://b.example"}
    admin.post("settings", **data | changes)
    site.refresh_from_db()
    assert site.time_zone == "Asia/Tokyo"
    assert site.origins == ["https://a.example", "https://b.example"]


def test_saving_a_slot_unchanged_opens_no_phase(node, admin):
    node.put_slot(holdout=0.07, sections=["Arts, books"])
    phases = Phase.objects.count()
    data = as_posted(admin.get("slot", node.slot.pk).context["form"])
    admin.post("slot", node.slot.pk, **data)
    assert Phase.objects.count() == phases
    admin.post("slot", node.slot.pk, **data | {"holdout": 25, "size": 3, "remember_readers": "on"})
    slot = node.site.slots.get()
    assert (slot.holdout, slot.size, slot.remember_readers) == (0.25, 3, True)
    assert slot.sections == ["Arts, books"]


def test_a_new_slot_never_overwrites_one(node, admin):
    data = as_posted(admin.get("slot_new").context["form"])
    assert "exists already" in words(admin.post("slot_new", status=200, **data | {"name": "top"}))
    too_small = data | {"name": "side", "size": 5, "pool_size": 2}
    assert "must fill all 5" in words(admin.post("slot_new", status=200, **too_small))
    admin.post("slot_new", **data | {"name": "side"})
    assert node.site.slots.get(name="side").holdout == 0.1


def test_a_leaked_secret_key_stops_at_once(node, admin):
    new = admin.post("rotate", "secret", hours=0, status=200).context["secret"]
    assert node.cms("GET", "articles").status == 401
    node.secret_key = new
    assert node.cms("GET", "articles").status == 200
    assert new not in admin.get("settings").text + admin.get("activity").text


def test_rotation_over_rest_honours_old_keys_and_tokens(node, stories):
    pick = node.pick()
    assert node.cms("POST", "keys/rotate", {"which": "signing"}).json["key"] is None
    new = node.cms("POST", "keys/rotate", {"which": "public", "grace_hours": 1}).json["key"]
    node.sync()
    node.report(pick)
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        assert node.picks().status in (401, 403)
        assert node.picks(key=new).status == 200
    assert "which" in node.cms("POST", "keys/rotate", {"which": "reader"}).json
