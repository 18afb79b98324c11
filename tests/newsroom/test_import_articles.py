import io
import json
import re
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError, call_command

from tests.harness.server import CHECKOUT

FEEDS = sorted((CHECKOUT.parent / "shared" / "data" / "feeds").glob("*"))


def run(source, *options):
    out, err = io.StringIO(), io.StringIO()
    call_command("import_articles", str(source), "--json", *options, stdout=out, stderr=err)
    result = json.loads(out.getvalue())
    return (result["created"], result["updated"], result["skipped"]), err.getvalue()


@pytest.fixture
def load(site, tmp_path):
    def write_and_run(content, *options):
        (tmp_path / "a.csv").write_text(content, encoding="utf-8")
        return run(tmp_path / "a.csv", *options)

    return write_and_run


@pytest.mark.skipif(not FEEDS, reason="needs publishers' feeds in ../shared")
@pytest.mark.parametrize("path", FEEDS, ids=lambda path: path.name)
@pytest.mark.slow
def test_real_feeds_import_whole_as_clean_text(site, path):
    body = path.read_bytes()
    count = len(re.findall(rb"<(?:item|entry)[ >]", body)) or len(json.loads(body)["items"])
    assert run(path)[0] == (count, 0, 0)
    assert run(path)[0] == (0, count, 0)
    for article in site.articles.all():
        assert article.url and article.published_at.year < 2020
        assert not re.search(
            r"</?[a-z]+[ >]|&#?\w+;|Ã[^A-Z]|â€|\ufffd", article.title + article.text
        )


def test_a_spreadsheet_export(site, load):
    site.time_zone = "Europe/Oslo"
    site.save()
    counts, _ = load(
        "\ufeffTitle;Archive;;\r\nHeadline;Post ID;Date;Category\r\n"
        '"Blåbær; <b>back</b>";7;01/02/2024 10:00;Life\r\n;;;\r\nSecond;8;13/02/2024;\r\n'
    )
    assert counts == (2, 0, 0)
    first = site.articles.get(cms_id="7")
    assert (first.title, first.section) == ("Blåbær; <b>back</b>", "Life")
    assert first.published_at == datetime(2024, 2, 1, 9, tzinfo=UTC)


def test_each_skipped_row_is_named_with_its_reason(load):
    counts, notes = load(
        "id,title,url,published_at\na,Fine,,\n,Nameless,,\nb,,,\nc,T,ftp://x,\nd,T,,soon\n"
        "e,T\0,,\nf,One, two,,,x\n"
    )
    assert counts == (1, 0, 6)
    for line, reason in enumerate(
        ["neither an id nor a URL", "no title", "url: ", "'soon' is not a date", "Null", "cells"], 3
    ):
        assert re.search(f"a.csv, line {line}: .*{reason}", notes)


def test_json_lines(site, load):
    counts, notes = load('{"id": 1, "title": "A", "topic": "Flood"}\n{"id": 2\n[]\n')
    assert counts == (1, 0, 2)
    assert "line 2: not valid JSON" in notes
    assert site.articles.get(cms_id="1").topic.name == "Flood"


def test_undated_rows_stay_out_of_pools_but_pages_may_offer_them(node, load):
    node.put_slot(size=3)
    node.put_article("today")
    load("id,title,published_at\nold,Old,\nolder,Older,NULL\n")
    node.sync()
    assert node.shown() == ["today"]
    assert node.shown(candidates="old") == ["old"]


def test_an_import_lifts_no_withdrawal_or_embargo_and_blanks_nothing(node, load):
    node.put_article("gone", section="Sport")
    node.put_article("later", published_at="2999-01-01T00:00:00Z")
    node.cms("DELETE", "articles/gone")
    assert load("id,title,section,published_at\ngone,New,,\nlater,New,,\n")[0] == (0, 2, 0)
    node.sync()
    assert node.shown() == []
    assert node.site.articles.get(cms_id="gone").section == "Sport"


def test_a_row_with_only_a_url_finds_its_own_sites_article(node, load):
    rival = node.another_site()
    rival.put_article("theirs", url="https://news.example/b")
    node.put_article("a")
    rows = "url,title\nhttps://news.example/a,New\nhttps://news.example/b,Other\n"
    assert load(rows, "--site", node.site.name)[0] == (1, 1, 0)
    titles = dict(node.site.articles.values_list("cms_id", "title"))
    assert titles == {"a": "New", "https://news.example/b": "Other"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title\nA", "column named 'id' or 'url'"),
        ("id,name\na,A", "no column named 'title'"),
        ("id,title\na,", "Nothing could be imported.*line 2"),
        ("id,title,date\na,A,01/02/2024", "--date-order"),
        ("<html></html>", "web page"),
    ],
)
def test_an_unusable_file_fails_with_the_cause(load, content, message):
    with pytest.raises(CommandError, match=message):
        load(content)


def test_a_missing_file(site, tmp_path):
    with pytest.raises(CommandError, match="No such file"):
        run(tmp_path / "nothing.csv")


def test_the_operator_may_import_from_a_private_address(site, publisher, settings):
    settings.ALLOW_PRIVATE_URLS = False
    feed = b"<rss><channel><item><title>A</title><link>/a</link></item></channel></rss>"
    publisher.pages.update({"/feed": (200, {}, feed), "/table": (200, {}, b"id,title\nb,B")})
    assert run(publisher.url().replace("//", "//name:password@"))[0] == (1, 0, 0)
    assert site.articles.get().url == publisher.url("/a")
    assert run(publisher.url("/table"))[0] == (1, 0, 0)
    with pytest.raises(CommandError, match="status 404"):
        run(publisher.url("/missing"))
