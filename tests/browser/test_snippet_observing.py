"""An observed page, and what the debug panel says of a refused key."""

from datetime import timedelta

from playwright.sync_api import expect

from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import rotate_key
from tests.harness.publisher_site import all_sent, cards, click_and_stay, order, settled, slot


def test_it_counts_what_stands_and_removes_only_takedowns(paper, page):
    paper.slot("more", size=2)
    assert paper.node.cms("POST", "rules", {"kind": "block", "article": "a1"}).status < 300
    paper.withdraw("a2")
    paper.configure(observe_only=True)
    template = f"<template><li><a></a></li></template>{cards(['a2', 'a3'])}"
    more = f'<ul id="more" data-abovefold-slot="more">{template}</ul>'
    page.goto(paper.publish(slot("top", ["a1", "a2", "a4"]) + more))
    assert settled(page, "more") == "picked"
    assert (order(page), order(page, "more")) == (["a1", "a4"], ["a3"])
    all_sent(page)
    assert sorted(paper.relay.sent("view")) == ["a1", "a3", "a4"]
    click_and_stay(page, "#more a")
    paper.node.sync()
    (counted,) = paper.node.stats("more")["articles"]
    assert (counted["id"], counted["views"], counted["clicks"]) == ("a3", 1, 1)


def test_the_debug_panel_names_an_expired_key(paper, page):
    rotate_key(OPERATOR, paper.site, secret=False, grace=timedelta(0))
    paper.node.sync()
    page.goto(paper.publish(slot("top", ["a1"])) + "#abovefold-debug")
    expect(page.get_by_text("This key has expired")).to_be_visible()
    expect(page.get_by_text("does not allow")).to_have_count(0)
