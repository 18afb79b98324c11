"""Undo takes back only the change that is in force."""

from datetime import timedelta

import pytest
from django.utils import timezone

from newsroom.actions.base import Actor, Conflict
from newsroom.actions.pins import pin, unpin
from newsroom.actions.rules import add_rule, end_rule
from newsroom.actions.undo import can_undo, undo
from newsroom.actions.withdrawals import restore, withdraw, withdraw_id
from newsroom.models import Article, AuditEntry, Pin, Rule
from tests.harness.person import Person

ANNA, BERT = Actor("anna"), Actor("bert")


@pytest.fixture
def stories(desk):
    return list(Article.objects.order_by("cms_id"))


def last():
    return AuditEntry.objects.first()


def undoable():
    return [(e.actor, e.verb) for e in AuditEntry.objects.order_by("pk") if can_undo(e)]


@pytest.mark.slow
def test_an_old_withdrawal_has_no_undo_anywhere(node, stories, member):
    withdraw(ANNA, stories[0])
    old = last()
    restore(ANNA, stories[0])
    withdraw(BERT, stories[0])
    rows = node.cms("GET", "audit").json["results"]
    assert [row["can_undo"] for row in rows[:3]] == [True, False, False]
    refused = node.cms("POST", f"audit/{old.pk}/undo")
    assert refused.status == 409 and "by bert" in refused.body.decode()

    editor = Person(node.site, member(node.site))
    assert editor.get("activity").text.count("/undo/") == 1
    assert editor.client.get("/admin/newsroom/auditentry/").text.count('"_selected_action"') == 1
    editor.post("undo", old.pk)
    selection = {"action": "undo_selected", "_selected_action": old.pk}
    editor.client.post("/admin/newsroom/auditentry/", selection)
    assert Article.objects.get(cms_id="a0").withdrawn_at


def test_an_id_that_was_withdrawn_and_restored_twice_has_one_undo(node):
    for actor in (ANNA, BERT):
        withdraw_id(actor, node.site, "unseen")
        restore(actor, Article.objects.get())
    assert undoable() == [("bert", "restore")]
    undo(ANNA, last())
    assert Article.objects.get().withdrawn_at and undoable() == [("anna", "withdraw")]


def test_a_pin_that_is_put_back_stays_its_authors_and_undoable(node, stories):
    hers = pin(ANNA, node.slot, stories[0])
    own_row = last()
    pin(BERT, node.slot, stories[1], replace=True)
    assert undoable() == [("bert", "pin")]
    undo(BERT, last())
    assert last().summary.startswith("Put back anna’s pin") and undoable() == [("anna", "pin")]
    unpin(BERT, hers)
    assert not can_undo(own_row)
    undo(BERT, last())
    assert Pin.standing().get() == hers and can_undo(own_row)
    undo(ANNA, own_row)
    assert not Pin.standing().exists()
    undo(ANNA, last())
    assert undoable() == [("anna", "pin")]


def test_a_lifted_rule_is_not_put_back_over_a_newer_one(node, stories):
    end_rule(ANNA, add_rule(ANNA, node.site, "boost", article=stories[0], value=2))
    lifted = last()
    add_rule(BERT, node.site, "boost", article=stories[0], value=4)
    with pytest.raises(Conflict, match="bert’s rule"):
        undo(ANNA, lifted)
    assert Rule.standing().get().value == 4


def test_undo_does_not_revive_what_someone_has_since_unpinned(node, stories):
    hers = pin(ANNA, node.slot, stories[0])
    pin(BERT, node.slot, stories[1], starts_at=timezone.now() + timedelta(hours=1), replace=True)
    scheduled = last()
    unpin(ANNA, hers)
    undo(BERT, scheduled)
    assert not Pin.standing().exists()


def test_entries_of_the_first_release_are_undone(node, stories):
    def entry(verb, **detail):
        return AuditEntry.objects.create(site=node.site, actor="bert", verb=verb, detail=detail)

    # It ended a longer pin for a shorter one, and named a restored article by its key alone.
    now = timezone.now()
    old = Pin.objects.create(slot=node.slot, article=stories[0], created_by="anna", ended_at=now)
    new = Pin.objects.create(slot=node.slot, article=stories[1], until=now + timedelta(hours=1))
    undo(BERT, entry("pin", pin=new.pk, displaced=[[old.pk, None]]))
    undo(BERT, entry("restore", article=stories[2].pk))
    assert Pin.standing().get() == old and Article.objects.get(cms_id="a2").withdrawn_at
