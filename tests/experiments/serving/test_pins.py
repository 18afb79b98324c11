from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from newsroom.actions.base import Actor, Conflict
from newsroom.actions.pins import pin, unpin
from newsroom.actions.undo import undo
from newsroom.models import Article, AuditEntry, Pin, Role


@pytest.fixture
def desk(node, member):
    node.put_articles(3)
    editors = [Actor.of(member(node.site)) for _ in range(2)]
    return *editors, list(Article.objects.order_by("cms_id"))


def test_a_colleagues_pin_is_a_conflict_and_ones_own_gives_way(node, desk):
    first, second, articles = desk
    pin(first, node.slot, articles[0])
    pin(first, node.slot, articles[1])
    with pytest.raises(Conflict, match=first.name):
        pin(second, node.slot, articles[2])
    assert node.cms("POST", "slots/top/pins", {"article": "a2"}).status == 409
    pin(second, node.slot, articles[2], replace=True)
    assert Pin.standing().get().article == articles[2]


def test_undoing_a_replacement_brings_the_old_pin_back_once(node, desk):
    first, second, articles = desk
    pin(first, node.slot, articles[0])
    pin(second, node.slot, articles[1], replace=True)
    entry = AuditEntry.objects.first()
    undo(second, entry)
    assert (Pin.standing().get().article, Pin.standing().get().created_by) == (
        articles[0],
        first.name,
    )
    with pytest.raises(Conflict, match="already"):
        undo(second, entry)


def test_a_scheduled_pin_leaves_the_present_one_until_it_starts(node, desk):
    first, _, articles = desk
    start = timezone.now() + timedelta(hours=1)
    present = pin(first, node.slot, articles[1])
    pin(first, node.slot, articles[2], starts_at=start)
    node.sync()
    assert node.shown() == ["a1"] and Pin.objects.get(pk=present.pk).until == start
    undo(first, AuditEntry.objects.first())
    assert Pin.standing().get().until is None


def test_an_unpin_cannot_be_undone_over_a_newer_pin(node, desk):
    first, second, articles = desk
    unpin(first, pin(first, node.slot, articles[0]))
    entry = AuditEntry.objects.first()
    pin(second, node.slot, articles[1])
    with pytest.raises(Conflict):
        undo(first, entry)


def test_viewers_and_outsiders_may_not_pin(node, desk, member):
    for user in (member(node.site, Role.VIEWER), member(node.another_site().site, Role.ADMIN)):
        with pytest.raises(PermissionDenied):
            pin(Actor.of(user), node.slot, desk[2][0])


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "article"),
        ({"article": "nope"}, "article"),
        ({"article": "a0", "position": 2}, "position"),
        ({"article": "a0", "until": "2020-01-01T00:00:00Z"}, "until"),
    ],
)
def test_a_bad_pin_names_the_field(node, desk, body, field):
    reply = node.cms("POST", "slots/top/pins", body)
    assert (reply.status, list(reply.json)) == (400, [field])
