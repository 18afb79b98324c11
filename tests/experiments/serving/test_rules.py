import time
from collections import Counter, defaultdict

import pytest
import time_machine

from experiments.core.served import Served
from experiments.models import Pick
from tests.harness.api import ever_shown, later
from tests.harness.node import train


@pytest.fixture(autouse=True)
def articles(node):
    node.put_articles(3, "a", section="sport")
    node.put_articles(3, "b", section="culture", published_at=later(hours=-1))
    node.put_slot(policy="latest", holdout=0)


def rule(node, kind, **fields):
    reply = node.cms("POST", "rules", {"kind": kind, **fields})
    assert reply.status == 201, reply.body
    node.sync()
    return reply.json


def undo_last(node):
    entry = node.cms("GET", "audit").json["results"][0]
    reply = node.cms("POST", f"audit/{entry['id']}/undo")
    node.sync()
    return reply


def test_a_block_holds_in_its_slot_only_and_can_be_undone(node):
    node.put_slot("more", policy="latest")
    rule(node, "block", article="a0", slot="top")
    assert (node.shown(), node.shown("more")) == (["a1"], ["a0"])
    assert node.pick(candidates="a0,a1")["withdrawn"] == ["a0"]
    assert node.cms("POST", "slots/top/pins", {"article": "a0"}).status == 409
    undo_last(node)
    assert node.shown() == ["a0"]


def test_never_lead_moves_a_story_down_in_every_bucket(node):
    node.put_slot(size=2, holdout=0.5)
    rule(node, "never_lead", article="a0")
    assert {tuple(node.shown()) for _ in range(40)} == {("a1", "a0")}


def test_a_boost_fades(node):
    node.put_slot(policy="random")
    train(node, {"a0": 0.4, "a1": 0.2}, 600)
    node.put_slot(policy="greedy")
    rule(node, "boost", article="a1", value=4, until=later(hours=1))
    assert node.pick()["articles"][0] | {"title": "", "url": ""} == {
        **{"id": "a1", "reason": "boosted", "section": "sport"},
        **{"title": "", "url": "", "image_url": ""},
    }
    with time_machine.travel(time.time() + 3000):
        assert node.shown() == ["a0"]


def test_news_value_keeps_a_story_in_the_pool_for_its_lifetime(node):
    node.put_slot(policy="random", pool_size=2)
    rule(node, "news_value", article="b0", value=5, until=later(hours=2))
    assert ever_shown(node) == {"a0", "a1", "b0"}
    with time_machine.travel(time.time() + 7300):
        assert ever_shown(node) == {"a0", "a1"}


def test_a_guarantee_is_met_and_then_stops(node):
    rule(node, "guarantee", article="b1", value=20)
    for _ in range(20):
        for _ in range(10):
            node.report(node.pick())
        node.sync()
    assert 20 <= {a["id"]: a["views"] for a in node.stats()["articles"]}["b1"] < 30


def test_a_section_cap_gives_way_only_to_avoid_a_hole(node):
    node.put_slot(size=3)
    rule(node, "section_cap", section="Sport", value=1)
    assert [article[0] for article in node.shown()] == ["a", "b", "b"]
    assert len(node.shown(candidates="a0,a1,a2,b0")) == 3


def test_a_freeze_gives_the_editors_order_and_keeps_pins(node):
    node.put_slot(size=2, policy="random")
    node.cms("POST", "slots/top/pins", {"article": "b2", "position": 2})
    frozen = rule(node, "freeze")
    assert {tuple(node.shown()) for _ in range(30)} == {("a0", "b2")}
    assert node.pick()["bucket"] == "editors"
    assert node.cms("DELETE", f"rules/{frozen['id']}").status == 204
    node.sync()
    assert node.pick()["bucket"] == "random"


@pytest.mark.slow
def test_logged_propensities_are_true_after_every_rule(node):
    node.put_slot(size=3, policy="epsilon-greedy", policy_settings={"epsilon": 0.5})
    train(node, {"a0": 0.4, "a1": 0.3, "b0": 0.2}, 300)
    node.cms("POST", "slots/top/pins", {"article": "a2", "position": 2})
    rule(node, "never_lead", article="a0")
    rule(node, "section_cap", value=2)
    rule(node, "guarantee", article="b2", value=10**6)
    rule(node, "boost", article="b0", value=3)
    Pick.objects.all().delete()
    with time_machine.travel(time.time(), tick=False):
        for _ in range(12):
            node.events(*({"type": "page", "token": node.pick()["token"]} for _ in range(500)))
    node.sync()
    seen, logged = defaultdict(Counter), {}
    for text in Pick.objects.values_list("served", flat=True):
        above = ()
        for shown in Served.parse(text).shown:
            seen[above][shown.article] += 1
            assert logged.setdefault((above, shown.article), shown.propensity) == shown.propensity
            above += (shown.article,)
    assert len(logged) > 15
    for (above, article), propensity in logged.items():
        pages = seen[above].total()
        error = (propensity * (1 - propensity) / pages) ** 0.5
        assert abs(seen[above][article] / pages - propensity) <= 4.5 * error


def test_a_remembered_reader_keeps_the_order_and_is_spared_what_they_read(node):
    node.put_slot(size=2, policy="random", remember_readers=True)
    node.sync()
    first = node.pick(reader="r")
    order = [article["id"] for article in first["articles"]]
    node.report(first, "click")
    node.report(first, position=2)
    node.sync()
    assert {tuple(node.shown(reader="r")) for _ in range(30)} == {tuple(order)}
    assert node.pick(reader="r")["articles"][0]["reason"] == "kept"
    assert len(ever_shown(node, reader="someone else")) == 6
    with time_machine.travel(time.time() + 1900):
        assert (
            len(ever_shown(node, reader="r") - {order[0]}) == 5 == len(ever_shown(node, reader="r"))
        )


def test_a_story_passed_over_in_three_visits_moves_down(node):
    node.put_slot(remember_readers=True)
    leads = []
    for visit in range(4):
        for reload in range(3):
            with time_machine.travel(time.time() + visit * 2000 + reload * 600):
                node.sync()
                pick = node.pick(reader="r")
                node.report(pick)
                leads.append(pick["articles"][0]["id"])
                node.sync()
    assert leads == ["a0"] * 9 + ["a1"] * 3


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"kind": "boost", "article": "a0"}, "value"),
        ({"kind": "boost", "value": 2}, "article"),
        ({"kind": "block", "article": "nope"}, "article"),
        ({"kind": "block", "article": "a0", "slot": "nope"}, "slot"),
        ({"kind": "freeze", "until": "2020-01-01T00:00:00Z"}, "until"),
        ({"kind": "freeze", "starts_at": "9999-01-01T00:00:00Z"}, "starts_at"),
        ({"kind": "shout"}, "kind"),
    ],
)
def test_a_bad_rule_names_the_field(node, body, field):
    reply = node.cms("POST", "rules", body)
    assert (reply.status, list(reply.json)) == (400, [field])
