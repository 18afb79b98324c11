"""An order that a page shares for some seconds."""

import time
from collections import Counter

import pytest
import time_machine

from experiments.analytics.installation import check_installation
from experiments.core.served import Served
from experiments.models import Pick, ResultSums

EDITORS = ["a3", "a2", "a1", "a0"]


@pytest.fixture
def cached(node):
    """The newest first, against editors who put the oldest first."""
    node.put_articles(4)
    node.put_slot(size=2, policy="latest", holdout=0.3)
    node.sync()
    return node.pick(candidates=",".join(EDITORS), cache=10)


def on_page(order):
    return [article["id"] for article in (*order["articles"], *order["rest"])]


def browse(node, order, cards=None, shapes="aaaa"):
    return node.pick(
        candidates=",".join(cards or on_page(order)), shapes=shapes, order=order["order"]
    )


def test_each_reader_gets_a_token_and_the_holdout_the_editors_order(node, cached):
    assert "token" not in cached
    assert on_page(cached) == ["a0", "a1", "a3", "a2"]
    picks = [browse(node, cached) for _ in range(400)]
    seen = Counter((pick["bucket"], *pick["layout"]) for pick in picks)
    assert {key[1:] for key in seen} == {tuple(on_page(cached)), tuple(EDITORS)}
    assert len(seen) == 2
    assert 80 < min(seen.values()) < 160
    assert len({pick["token"] for pick in picks}) == 400
    node.report(picks[0])
    node.sync()
    assert ResultSums.objects.exists()


def test_readers_share_one_draw_and_log_its_propensity(node):
    node.put_articles(5)
    node.put_slot(policy="random", holdout=0)
    node.sync()
    orders = [node.pick(cache=10) for _ in range(40)]
    assert len({order["articles"][0]["id"] for order in orders}) > 2
    picks = [browse(node, orders[0], shapes="aaaaa") for _ in range(20)]
    assert {tuple(pick["layout"]) for pick in picks} == {tuple(on_page(orders[0]))}
    node.report(picks[0])
    node.sync()
    served = Served.parse(Pick.objects.get().served)
    assert (served.shown[0].propensity, served.shared) == (0.2, 1)


@pytest.mark.parametrize("change", ["takedown", "pin", "age"])
def test_an_outdated_order_is_drawn_again(node, cached, change):
    node.put_slot(holdout=0)
    node.sync()
    order = node.pick(candidates=",".join(EDITORS), cache=10)
    if change == "takedown":
        node.cms("DELETE", "articles/a0")
    elif change == "pin":
        node.cms("POST", "slots/top/pins", {"article": "a2"})
    node.sync()
    with time_machine.travel(time.time() + 60 * (change == "age")):
        pick = browse(node, order)
        node.report(pick)
        node.sync()
    assert pick["layout"][0] == {"takedown": "a1", "pin": "a2", "age": "a0"}[change]
    assert not Served.parse(Pick.objects.get().served).shared


@pytest.mark.parametrize("page", [{"shapes": "abbb"}, {"cards": ["a0", "a1"], "shapes": "aa"}])
def test_a_page_that_cannot_show_the_holdout_learns_and_compares_nothing(node, cached, page):
    for _ in range(20):
        pick = browse(node, cached, **page)
        assert [article["id"] for article in pick["articles"]] == ["a0", "a1"]
        assert "layout" not in pick
    node.report(pick)
    node.sync()
    assert node.stats()["views"] == 1
    assert not ResultSums.objects.exists()
    assert "orders" in [check.name for check in check_installation(node.site, time.time())]


def test_an_order_is_no_token_and_belongs_to_its_slot(node, cached):
    assert node.events({"type": "page", "token": cached["order"]}).json["accepted"] == 0
    node.put_slot("other")
    node.sync()
    assert node.picks("other", candidates="a0", order=cached["order"]).status == 400
    assert node.picks(cache=601).status == 400
