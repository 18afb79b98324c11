"""The CMS's status and the suspension of a dead address, apart from an editor's withdrawal."""

import pytest

from experiments.serving import snapshot
from newsroom.actions.articles import upsert_articles
from newsroom.actions.base import SYSTEM
from newsroom.actions.suspensions import release, suspend
from tests.harness.api import ORIGIN, eventually, ever_shown, later


def put(node, cms_id, **fields):
    reply = node.cms("PUT", f"articles/{cms_id}", fields)
    node.sync()
    return reply


def stored(node, cms_id="a0"):
    return node.site.articles.get(cms_id=cms_id)


def details(node, cms_id):
    node.sync()
    return snapshot.current.sites[node.site.pk].config.catalogue.details(cms_id)


WAYS = {  # out, back, and how a pin explains it
    "unpublished": (
        lambda node: put(node, "a0", status="unpublished"),
        lambda node: put(node, "a0", status="published"),
        "The story is unpublished in your CMS.",
    ),
    "suspended": (
        lambda node: suspend(stored(node)),
        lambda node: release(stored(node)),
        "The story is suspended, because its page on your site is gone.",
    ),
    "rescheduled": (
        lambda node: put(node, "a0", published_at=later(days=1)),
        lambda node: put(node, "a0", published_at=later(seconds=-1)),
        "The story is under embargo until",
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_it_is_served_on_no_path_and_comes_back_with_its_pin(node, way):
    leave, come_back, why_not = WAYS[way]
    node.put_articles(3, topic="")
    node.put_slot(size=2, holdout=0.5)
    node.cms("POST", "slots/top/pins", {"article": "a0"})
    assert node.cms("POST", "rules", {"kind": "boost", "article": "a0", "value": 5}).status == 201
    leave(node)
    node.sync()
    assert ever_shown(node, times=30) == {"a1", "a2"}
    assert "a0" not in node.shown(headers={"User-Agent": "Googlebot/2.1"})
    own = node.pick(candidates="a0,a1")
    assert ([a["id"] for a in own["articles"]], own["withdrawn"]) == (["a1"], ["a0"])
    assert node.visit(url=f"{ORIGIN}/a0").status == 404
    assert details(node, "a0") == {}
    (pin,) = node.cms("GET", "slots/top/pins").json["results"]
    assert not pin["in_force"] and why_not in pin["why_not"]
    come_back(node)
    node.sync()
    assert node.pick()["articles"][0].items() >= {"id": "a0", "reason": "pinned"}.items()


def test_a_topic_falls_back_on_its_article_before(node):
    node.put_articles(2, topic="Flood")
    put(node, "a0", status="unpublished")
    assert node.shown() == ["a1"]


def test_status_and_withdrawal_leave_each_other_alone(desk):
    desk.cms("DELETE", "articles/a0")
    assert put(desk, "a0", status="unpublished").json["withdrawn"]
    assert desk.cms("POST", "articles/a0/restore").json["status"] == "unpublished"
    assert not put(desk, "a0", title="Edited as a draft").json["withdrawn"]
    assert desk.pick(candidates="a0,a1")["withdrawn"] == ["a0"]
    desk.cms("DELETE", "articles/a0")
    put(desk, "a0", status="published")
    assert desk.pick(candidates="a0,a1")["withdrawn"] == ["a0"]
    assert [entry.summary for entry in desk.site.audit.filter(verb__endswith="publish")] == [
        "Republished “Edited as a draft”",
        "Unpublished “Story a0”",
    ]


def test_an_id_that_was_never_sent_can_be_unpublished_and_published(desk):
    assert put(desk, "x", status="published").status == 400
    assert put(desk, "x", status="unpublished").json["status"] == "unpublished"
    assert desk.pick(candidates="x,a1")["withdrawn"] == ["x"]
    assert len(desk.cms("GET", "articles").json["results"]) == 3
    assert desk.cms("POST", "slots/top/pins", {"article": "x"}).status == 400
    desk.cms("DELETE", "articles/x")
    desk.cms("POST", "articles/x/restore")
    desk.sync()
    assert desk.pick(candidates="x,a1")["withdrawn"] == ["x"]
    assert put(desk, "x", status="published").status == 200
    assert desk.pick(candidates="x,a1")["unknown"] == ["x"]


def test_a_stale_feed_does_not_publish_what_the_cms_unpublished(desk):
    put(desk, "x", status="unpublished")
    assert upsert_articles(SYSTEM, desk.site, [{"id": "x", "title": "Late"}]).created == 1
    desk.sync()
    assert "x" not in ever_shown(desk, times=30)
    put(desk, "x", status="published")
    assert desk.shown(candidates="x,") == ["x"]


def test_a_suspension_ends_by_a_put_or_a_new_address_but_not_by_a_feed(desk):
    for cms_id in ("a0", "a1"):
        assert suspend(stored(desk, cms_id))
    rows = [
        {"id": "a0", "url": f"{ORIGIN}/a0", "status": "published"},
        {"id": "a1", "url": f"{ORIGIN}/moved"},
    ]
    upsert_articles(SYSTEM, desk.site, rows)
    assert (stored(desk).absence, stored(desk, "a1").absence) == ("suspended", "")
    assert put(desk, "a0", topic="Flood").json["suspended"]
    assert not put(desk, "a0", status="published").json["suspended"]


def test_a_check_from_before_the_cms_changed_the_article_suspends_nothing(desk):
    checked = stored(desk)
    put(desk, "a0", url=f"{ORIGIN}/moved")
    assert not suspend(checked)


def test_details_are_as_they_were_sent(node):
    sent = {"teaser": "<b>", "kicker": "Live", "authors": ["A"], "tags": ["x", "y"]}
    sent |= {"published_at": "2020-01-02T03:04:05Z", "image_srcset": f"{ORIGIN}/w_1,h_2/a.jpg 2x"}
    sent |= {"paywalled": True, "sponsored": False, "fields": {"n": 1.5, "on": True, "t": "é"}}
    assert node.put_article("a", **sent).items() >= sent.items()
    assert (details(node, "a"), details(node, "unknown")) == (sent, {})
    node.put_article("a", teaser="New", fields={"n": 1.5, "on": 1, "t": "é"})
    assert repr(details(node, "a")["fields"]["on"]) == "1"
    assert details(node, "a") == sent | {"teaser": "New"}


@pytest.mark.parametrize(
    ("change", "sections"),
    [
        ({"sections": ["C", " c", "", "D"]}, ["C", "D"]),
        ({"section": "C"}, ["C", "B"]),
        ({"section": "B"}, ["B", "A"]),
        ({"section": "C", "sections": ["D"]}, ["C", "D"]),
        ({"section": "C", "sections": ["A", "B"]}, ["C", "B"]),  # what GET gave, edited
        ({"section": ""}, ["B"]),
        ({"sections": []}, []),
        ({"title": "New"}, ["A", "B"]),
    ],
)
def test_the_main_section_is_always_first_among_them(node, change, sections):
    node.put_article("a", sections=["A", "B"])
    article = node.put_article("a", **change)
    assert (article["section"], article["sections"]) == ((sections or [""])[0], sections)


def test_bad_values_are_refused_by_name(desk):
    for name, value in [
        ("status", "draft"),
        ("tags", "one"),
        ("authors", [{"name": "A"}]),
        ("sections", ["a\0"]),
        ("paywalled", "perhaps"),
        ("image_srcset", f"{ORIGIN}/a.jpg 1x, javascript:alert(1) 2x"),
        ("image_srcset", f"{ORIGIN}/a.jpg wide"),
        ("fields", {"a": {"b": 1}}),
        ("fields", {"a": 1e300}),
        ("fields", {"a": "\0"}),
        ("fields", {"": 1}),
    ]:
        reply = desk.cms("PUT", "articles/a0", {name: value})
        assert (reply.status, [*reply.json]) == (400, [name]), value


def test_a_real_server_takes_it_off_the_page_and_puts_it_back(server):
    server.put_slot(holdout=0)
    server.put_articles(2)
    server.cms("POST", "slots/top/pins", {"article": "a1"})
    for status, lead in (("published", "a1"), ("unpublished", "a0"), ("published", "a1")):
        server.cms("PUT", "articles/a1", {"status": status})
        eventually(lambda lead=lead: ever_shown(server, times=20) == {lead})
