"""What is taken from an entry, where publishers give several things to choose from."""

import json

import pytest

from newsroom.intake.document import FeedError
from newsroom.intake.parsing import looks_like_feed, parse_feed
from tests.harness.feeds import item, rss

pytestmark = pytest.mark.once
HOST = "https://news.test"


def entry(more):
    return parse_feed(rss(item("Title", "/a", more=more)), url=HOST).entries[0]


def html(markup):
    return f"<content:encoded><![CDATA[{markup}]]></content:encoded>"


@pytest.mark.parametrize(
    "more",
    [
        '<media:content url="https://0.gravatar.com/avatar/1" medium="image"/>'
        '<media:content url="/p.jpg"/>',
        '<media:content url="/ann.jpg"><media:category>author</media:category></media:content>'
        + html('<img src="/p.jpg">'),
        '<media:thumbnail url="/s.jpg" width="66"/><media:thumbnail url="/p.jpg" width="976"/>',
        '<media:content url="/s.jpg" width="140"/><media:thumbnail url="/p.jpg" width="976"/>',
        '<media:thumbnail url="/s.jpg" width="140"/><enclosure url="/p.jpg" type="image/jpeg"/>',
        '<media:group><media:content url="/v.mp4?x=1" width="1920">'
        '<media:thumbnail url="/p.jpg"/></media:content></media:group>',
        '<enclosure url="/v" type="video/mp4"/>' + html('<p><img src="/p.jpg"><img src="/q.jpg">'),
        html(
            '<img src="/t.gif" width="1" height="1"><img class="wp-smiley" src="/e.png">'
            '<img src="data:image/gif;base64,AA" data-src="/p.jpg">'
        ),
    ],
)
def test_the_picture(more):
    assert entry(more).image_url == f"{HOST}/p.jpg"


def test_sizes_of_one_picture_make_a_srcset_and_other_pictures_stay_out():
    sizes = [("a-300x200", 300, 200), ("a", 900, 600), ("a-150x150", 150, 150)]
    media = '<media:content url="/{}.jpg" width="{}" height="{}"/>'
    found = entry("".join(media.format(*size) for size in [*sizes, ("b-600x400", 600, 400)]))
    assert found.image_srcset == f"{HOST}/a-300x200.jpg 300w, {HOST}/a.jpg 900w"
    found = entry(html('<img src="/a.jpg" srcset="/w_1,h_1/a.jpg 1x,/b.jpg 2x">'))
    assert found.image_srcset == f"{HOST}/w_1,h_1/a.jpg 1x, {HOST}/b.jpg 2x"


def test_a_caption_is_no_standfirst_and_a_keyword_no_section():
    found = entry(
        "<media:keywords>ferry, fares</media:keywords><media:title>Photo</media:title>"
        "<media:description>A much longer caption of the picture</media:description>"
        '<category domain="https://news.test/keywords/person">Lee, Ann</category>'
        "<category>Local</category><category><![CDATA[Boats &amp; trains]]></category>"
        "<description><![CDATA[<figure><figcaption>Pier</figcaption></figure><p>Fares stay.</p>"
        "<p>The post Title appeared first on Paper.</p>]]></description>"
        "<dc:creator>Ann Lee</dc:creator><dc:creator>Bo Ek</dc:creator>"
    )
    assert (found.title, found.teaser) == ("Title", "Fares stay.")
    assert (found.sections, found.tags) == (
        ["Local", "Boats & trains"],
        ["Lee, Ann", "ferry", "fares"],
    )
    assert found.authors == ["Ann Lee", "Bo Ek"]
    assert entry("<author>ann@news.test (Ann Lee)</author>").authors == ["Ann Lee"]
    assert entry("<author>ann@news.test</author>").authors == []


def test_the_link_wins_over_alternates_and_a_base_leaves_ids_alone():
    assert entry('<atom:link rel="alternate" href="/amp/a"/>').url == f"{HOST}/a"
    atom = b"""<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://news.test/x/">
      <author><name>Desk</name></author>
      <entry xml:base="y/"><id>4711</id><title>T</title><source><id>other</id></source>
        <link type="application/pdf" href="a.pdf"/><link href="a"/><link hreflang="fr" href="fr"/>
      </entry></feed>"""
    [found] = parse_feed(atom).entries
    assert (found.guid, found.url, found.authors) == ("4711", f"{HOST}/x/y/a", ["Desk"])
    body = rss(f"<link>{HOST}</link>", item("T", "/a", "4711"))
    assert [(e.guid, e.url) for e in parse_feed(body).entries] == [("4711", f"{HOST}/a")]


def test_unpaired_tags_and_html_entities_cost_nothing_and_half_an_entry_is_dropped():
    first = item("Q&A: caf&eacute; < 5", "/a?x=1&copy=2", more="<description>a<br>b</description>")
    body = rss(first, item("Second", "/b", more="<x:y z=1/>"), item("Cut short here", "/c"))
    feed = parse_feed(body[: body.index(b" here")], url=HOST)
    assert [(e.title, e.url) for e in feed.entries] == [
        ("Q&A: café < 5", f"{HOST}/a?x=1&copy=2"),
        ("Second", f"{HOST}/b"),
    ]
    assert feed.entries[0].text == "a\nb"


@pytest.mark.parametrize(
    ("title", "encoding"),
    [("Мост открыт", "utf-8"), ("Café", "utf-8"), ("橋が再開", "shift_jis"), ("Мост", "cp1251")],
)
@pytest.mark.parametrize("broken", [b"\xd0", b"\xe2\x80", b"\x98"])
def test_a_broken_byte_garbles_no_other_text(title, encoding, broken):
    text = rss(item(title, "/a"), item("B", "/b", more="<description>@ </description>")).decode()
    body = f'<?xml version="1.0" encoding="{encoding}"?>{text}'.encode(encoding)
    assert parse_feed(body.replace(b">@", b">" + broken)).entries[0].title == title


def test_a_feed_that_is_all_windows_text_is_read_as_that():
    body = rss(item("Café à Noël", "/a")).decode().encode("cp1252")
    assert (
        parse_feed(body, content_type="text/xml; charset=utf-8").entries[0].title == "Café à Noël"
    )


SITEMAP = """<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"
  xmlns:n="http://www.google.com/schemas/sitemap-news/0.9"
  xmlns:image="http://www.google.com/schemas/sitemap-image/1.1">
  <url><loc>https://news.test/a</loc>{}<image:image><image:loc>https://news.test/p.jpg</image:loc>
  <image:title>Photo</image:title></image:image></url></urlset>"""


def test_a_google_news_sitemap():
    news = """<n:news><n:publication><n:name>Paper</n:name></n:publication>
      <n:title>A &amp; B</n:title>
      <n:publication_date>2024-03-05T10:00+01:00</n:publication_date>
      <n:keywords>ferry, fares</n:keywords></n:news>"""
    [found] = parse_feed(SITEMAP.format(news).encode()).entries
    assert (found.title, found.url, found.published_at.hour) == ("A & B", f"{HOST}/a", 9)
    assert (found.sections, found.tags, found.image_url) == (
        [],
        ["ferry", "fares"],
        f"{HOST}/p.jpg",
    )
    with pytest.raises(FeedError, match="no headlines"):
        parse_feed(SITEMAP.format("").encode())
    with pytest.raises(FeedError, match="list of sitemaps"):
        parse_feed(b"<sitemapindex/>")


def test_wordpress_posts():
    terms = [
        [{"taxonomy": "category", "name": "A &amp; B"}],
        [{"taxonomy": "post_tag", "name": "t"}],
    ]
    post = {
        "id": 21,
        "date": "2024-03-05T10:00:00",
        "date_gmt": "2024-03-05T09:00:00",
        "link": f"{HOST}/a",
        "title": {"rendered": "Ann&#8217;s <em>plan</em> &lt;1&gt;"},
        "excerpt": {"rendered": "<p>Short</p>\n"},
        "_embedded": {
            "author": [{"name": "Ann"}],
            "wp:term": terms,
            "wp:featuredmedia": [{"source_url": f"{HOST}/p.jpg", "media_details": []}],
        },
    }
    body = json.dumps([post]).encode()
    assert looks_like_feed(body)
    [found] = parse_feed(body).entries
    assert (found.guid, found.title, found.published_at.hour) == ("21", "Ann’s plan <1>", 9)
    assert (found.sections, found.tags, found.authors) == (["A & B"], ["t"], ["Ann"])
    assert (found.teaser, found.image_url) == ("Short", f"{HOST}/p.jpg")
