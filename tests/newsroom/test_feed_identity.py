"""One story stays one article, and two stories never become one."""

import pytest

from newsroom.intake.ids import id_by
from newsroom.models.feeds import IdSource
from tests.harness.feeds import item, rss

every_rule = pytest.mark.parametrize("rule", IdSource.values)


@pytest.mark.parametrize(
    ("link", "title", "number"),
    [
        ("/5000-homes-without-power", "5000 homes without power", ""),
        ("/cuts-hit-12000", "Cuts hit 12,000", ""),
        ("/fire-kills-5000-hens", "Farm fire", ""),
        ("/4711-homes-15000", "15 000 homes", "4711"),
        ("/4711/flight-4711", "Flight 4711", "4711"),
        ("/2024/03/05/bridge-a-1234567-b.html", "Bridge", "1234567"),
    ],
)
def test_a_number_from_the_headline_is_no_id(link, title, number):
    url = f"https://news.test{link}"
    assert id_by("number", "", url, title) == (number or url)


TWO_STORIES = {
    "one number": [("Thousands march", "/5000-march"), ("Homes in the dark", "/5000-homes")],
    "the blog's number": [
        ("A", "/a", "tag:x,blog-7654321.post-1"),
        ("B", "/b", "tag:x,blog-7654321.post-2"),
    ],
    "a section's number": [
        ("Rovers win", "/654321/rovers", "", 5),
        ("Council votes", "/654321/vote"),
    ],
    "one slug": [("Rovers win", "/sport/live"), ("Council votes", "/local/live")],
    "the home page for a guid": [
        ("A", "/a", "https://news.test/"),
        ("B", "/b", "https://news.test/"),
    ],
    "the home page for a link": [("A", "/", "a"), ("B", "/", "b")],
    "a guid used again": [("Rovers win", "/a", "1", 30), ("Council votes", "/b", "1")],
    "a link used again": [("Rain all day", "/weather", "a", 24), ("Sun is back", "/weather", "b")],
}


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("case", TWO_STORIES)
def test_no_rule_merges_two_stories(paper, case, together):
    first, second = (item(*parts) for parts in TWO_STORIES[case])
    for rule in IdSource.values:
        paper.site.feeds.all().delete()
        paper.site.articles.all().delete()
        paper.follow(id_from=rule)
        paper.publish(first, second if together else "")
        titles = paper.publish(second, first if together else "")
        assert sorted(titles.values()) == sorted(parts[0] for parts in TWO_STORIES[case]), rule
        assert paper.publish(first, second, " ") == titles, rule


def test_a_shared_guid_stays_shared_when_one_story_is_left(paper):
    paper.follow()
    titles = paper.publish(item("A", "/a", "x"), item("B", "/b", "x"))
    assert paper.publish(item("B", "/b", "x")) == titles
    assert sorted(paper.publish(item("C", "/c", "x")).values()) == ["A", "B", "C"]


@every_rule
@pytest.mark.parametrize(
    "changed",
    [
        item("Baker accused", "/s/4711/baker", "https://news.test/8001"),
        item("Man is cleared", "/s/4711/baker/?utm_source=rss#ref=rss", "v2", -0.5),
        item("Baker accused", "https://new.test/s/4711/baker", "v2"),
        item("Baker cleared", "/s/4711/cleared", "http://news.test/8001"),
    ],
    ids=["guid", "all but the page", "host and guid", "link and title"],
)
def test_a_withdrawn_story_stays_withdrawn_whatever_changes(paper, rule, changed):
    paper.follow(id_from=rule)
    [cms_id] = paper.publish(item("Baker accused", "/s/4711/baker", "http://news.test/8001"))
    paper.site.articles.update(withdrawn_at="2024-01-01T00:00Z")
    assert list(paper.publish(changed)) == [cms_id]


def test_a_story_stored_under_an_older_rule_or_by_the_cms_keeps_its_id(paper):
    paper.node.put_article("5000", title="5000 march", url=paper.server.url("/5000-march"))
    paper.node.put_article("cms-7", url=paper.server.url("/b"))
    paper.follow(id_from="number")
    titles = paper.publish(item("5000 march", "/5000-march"), item("B", "/b", "8"))
    assert titles == {"5000": "5000 march", "cms-7": "B"}


def test_a_broken_byte_never_replaces_a_good_title(paper):
    paper.follow()
    paper.publish(item("Café opens", "/a", "a"))
    body = rss(item("Caf@ opens", "/a", "a"), item("New caf#", "/b", "b"))
    broken = body.replace(b"@", b"\xc3").replace(b"#", b"\xe9")
    assert paper.publish(body=broken) == {"a": "Café opens", "b": "New café"}


def test_an_unreadable_date_is_not_now(paper):
    feed = paper.follow()
    unreadable = item("Old", "/a", "a", None, "<pubDate>long ago</pubDate>")
    paper.publish(unreadable, item("Undated", "/b", "b", None))
    assert paper.shown() == ["b"]
    feed.refresh_from_db()
    assert "'long ago' could not be read" in feed.warnings


def test_a_story_reaches_the_slot_of_each_category_and_of_each_section_feed(paper):
    paper.follow()
    paper.publish(item("A", "/a", "a", more="<category>Local</category><category>Sport</category>"))
    for section in ("Culture", "Life"):
        paper.follow(f"/{section}", section=section)
        paper.publish(item("B", "/b", "b", more="<category>Books</category>"), path=f"/{section}")
    for section, cms_id in {"Local": "a", "Sport": "a", "Culture": "b", "Life": "b"}.items():
        paper.node.put_slot(sections=[section])
        assert paper.shown() == [cms_id]
    assert paper.site.articles.get(cms_id="b").tags == ["Books"]
