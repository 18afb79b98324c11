import io
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from newsroom.intake import splitting
from newsroom.intake.document import FeedError
from newsroom.intake.markup import html_to_text
from newsroom.intake.parsing import looks_like_feed, parse_feed

pytestmark = pytest.mark.once

RSS = """<?xml version="1.0" encoding="{encoding}"?>
<rss version="2.0"><channel><item>
  <guid isPermaLink="false">a1</guid><link>/a1</link><title>Café &amp;amp; crème</title>
  <pubDate>Wed, 13 Mar 2024 15:30:00 CET</pubDate><category>Life</category>
  <description><![CDATA[<p>One <b>two</b></p><script>x()</script><p>1 &lt; 2</p>]]></description>
  <enclosure url="/a1.mp3" type="audio/mpeg"/><enclosure url="/a1.jpg" type="image/jpeg"/>
</item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry>
  <id>a1</id><link href="/a1"/><link rel="enclosure" type="image/jpeg" href="/a1.jpg"/>
  <title>Café &amp; crème</title><published>2024-03-13T15:30:00</published>
  <category term="life" label="Life"/><summary>One</summary>
  <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
    <p>One two</p><p>1 &lt; 2</p></div></content>
</entry></feed>"""
JSON_ITEM = {
    "id": "a1",
    "url": "/a1",
    "title": "Café & crème",
    "date_published": "2024-03-13T14:30:00Z",
    "tags": ["Life"],
    "content_html": "<p>One two</p><p>1 &lt; 2</p>",
    "image": "/a1.jpg",
}


@pytest.mark.parametrize(
    "body",
    [
        RSS.format(encoding="utf-8").encode(),
        b"\xef\xbb\xbf\n" + RSS.format(encoding="utf-8").encode(),
        RSS.format(encoding="iso-8859-1").encode("latin-1"),
        RSS.format(encoding="utf-16").encode("utf-16"),
        RSS.format(encoding="utf-8").encode().decode("latin-1").encode(),
        ATOM.encode(),
        json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": [JSON_ITEM]}).encode(),
    ],
    ids=["rss", "bom", "latin-1", "utf-16", "encoded-twice", "atom", "json"],
)
def test_every_format_gives_the_same_entry(body):
    assert looks_like_feed(body)
    feed = parse_feed(body, url="https://news.test/feed", zone=ZoneInfo("Europe/Oslo"))
    [entry] = feed.entries
    assert feed.warnings == []
    assert (entry.guid, entry.url, entry.title) == ("a1", "https://news.test/a1", "Café & crème")
    assert entry.published_at == datetime(2024, 3, 13, 14, 30, tzinfo=UTC)
    assert (entry.sections, entry.text) == (["Life"], "One two\n1 < 2")
    assert entry.image_url == "https://news.test/a1.jpg"


@pytest.mark.parametrize(
    ("declaration", "content_type"),
    [
        ("", "text/xml; charset=windows-1251"),
        ('<?xml version="1.0" encoding="windows-1251"?>', "text/xml"),
        ('<?xml version="1.0" encoding="windows-1251"?>', "text/html; charset=utf-8"),
    ],
)
def test_the_server_or_the_document_names_the_encoding(declaration, content_type):
    body = (declaration + ATOM.replace("Café &amp; crème", "Новости")).encode("cp1251")
    feed = parse_feed(body, content_type=content_type)
    assert (feed.entries[0].title, feed.warnings) == ("Новости", [])


def test_a_plain_title_that_looks_like_html_stays_as_it_is():
    body = ATOM.replace("Café &amp; crème", "Why &lt;b&gt;bold&lt;/b&gt; is back").encode()
    assert parse_feed(body).entries[0].title == "Why <b>bold</b> is back"


def test_broken_xml_is_read_as_far_as_possible_with_a_warning():
    feed = parse_feed(RSS.format(encoding="utf-8").replace("&amp;amp;", "&").encode())
    assert feed.entries[0].title == "Café & crème"
    assert "line 3" in feed.warnings[0]


def test_a_body_is_never_taken_for_a_file_name(tmp_path):
    (tmp_path / "feed.xml").write_text(ATOM, encoding="utf-8")
    with pytest.raises(FeedError, match="not an RSS"):
        parse_feed(bytes(tmp_path / "feed.xml"))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b" ", "empty"),
        (b"<!DOCTYPE html><html><body>Hello</body></html>", "web page"),
        (b'{"items": 3}', "no list of items"),
        (b'{"items": [', "not valid JSON"),
        (b'<!DOCTYPE rss [<!ENTITY a "' + b"a" * 999 + b'">]><rss/>', "entities"),
    ],
)
def test_what_is_no_feed_is_named(body, message):
    with pytest.raises(FeedError, match=message):
        parse_feed(body)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("a<br>b<li>c</li>", "a\nb\nc"),
        ('un<i title="a > b">believ</i>able', "unbelievable"),
        ("3 < 4 and 5 > 2", "3 < 4 and 5 > 2"),
        ("a<!-- <p>b</p> --><style>p {}</style>&nbsp;&eacute;", "a é"),
        ("Lead <svg-icon></svg-icon> rest", "Lead rest"),
        ("Lead <svg><svg></svg><text>Logo</text></svg> rest <svg/> end", "Lead rest end"),
        ("<p>One\ntwo<p>Three</body></html><p>Four", "One two\nThree\nFour"),
        ('<meta charset="latin-1">Früher', "Früher"),
        pytest.param("<div>" * 2000 + "Deep", "Deep", id="deep"),
        ("", ""),
    ],
)
def test_html_to_text(html, text):
    assert html_to_text(html) == text


@pytest.mark.parametrize("size", [700, 1000, 1300])
def test_a_large_feed_is_split_between_entries(monkeypatch, size):
    monkeypatch.setattr(splitting, "PART_BYTES", size)
    head, rest = RSS.format(encoding="iso-8859-1").replace("One", "</item>One").split("<item>")
    item, _, tail = rest.rpartition("</item>")
    items = "".join(f"<item>{item.replace('a1', f'a{n}')}</item>" for n in range(30))
    body = (head + items + tail).encode("latin-1")
    parts = [parse_feed(part) for part in splitting.parts_of(io.BytesIO(body))]
    assert len(parts) > 5
    assert not any(part.warnings for part in parts)
    assert [entry for part in parts for entry in part.entries] == parse_feed(body).entries
