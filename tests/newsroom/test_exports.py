"""WordPress exports and tables, with what a CMS keeps in them besides published stories."""

import io
import json

import pytest
from django.core.management import call_command

from newsroom.intake import splitting
from newsroom.management.commands import import_articles
from tests.harness.feeds import item, rss


@pytest.fixture
def load(site, tmp_path):
    def run(content, *options):
        (tmp_path / "a").write_bytes(content if isinstance(content, bytes) else content.encode())
        out = io.StringIO()
        call_command(
            "import_articles",
            str(tmp_path / "a"),
            "--json",
            *options,
            stdout=out,
            stderr=io.StringIO(),
        )
        return json.loads(out.getvalue())

    return run


def post(number, status="publish", kind="post", more=""):
    fields = {"post_id": number, "status": status, "post_type": kind}
    more += "".join(f"<wp:{name}>{value}</wp:{name}>" for name, value in fields.items())
    link = f"https://news.test/?p={number}"
    return item(f"Post {number}", link, link, more=more)


def test_only_an_exports_published_posts_are_stored(node, load):
    others = [
        post(n, s) for n, s in enumerate(["draft", "trash", "private", "future", "pending"], 2)
    ]
    others += [
        post(n, kind=k) for n, k in enumerate(["nav_menu_item", "page", "wp_block", "form"], 7)
    ]
    others += [
        post(11, "inherit", "attachment"),
        post(12, more="<wp:post_password>x</wp:post_password>"),
    ]
    result = load(rss(post(1), *others), "--id-from", "number")
    assert (result["created"], result["skipped"]) == (1, 11)
    assert result["skips"][-1]["reason"] == "it is not published: its status is 'protected'"
    for status, shown in [("trash", []), ("publish", ["1"])]:
        load(rss(post(1, status)))
        node.sync()
        assert node.shown() == shown


def test_a_large_export_has_its_pictures_terms_and_authors(site, load, monkeypatch):
    for module in (splitting, import_articles):
        monkeypatch.setattr(module, "PART_BYTES", 1500)
    author = (
        "<wp:author_login>al</wp:author_login><wp:author_display_name>Ann</wp:author_display_name>"
    )
    details = (
        '<dc:creator>al</dc:creator><category domain="post_tag">ferry</category>'
        '<category domain="category">Local</category><wp:postmeta><wp:meta_key>_thumbnail_id'
        "</wp:meta_key><wp:meta_value>99</wp:meta_value></wp:postmeta>"
    )
    picture = post(
        99,
        "inherit",
        "attachment",
        "<wp:attachment_url>https://news.test/p.jpg</wp:attachment_url>",
    )
    load(
        rss(
            f"<wp:author>{author}</wp:author>",
            post(1, more=details),
            *map(post, range(2, 30)),
            picture,
        )
    )
    first = site.articles.get(title="Post 1")
    assert (first.authors, first.sections, first.tags) == (["Ann"], ["Local"], ["ferry"])
    assert (first.image_url, site.articles.count()) == ("https://news.test/p.jpg", 29)


def test_a_tables_status_and_type(node, load):
    node.put_article("gone")
    rows = [
        "a,Publish,post",
        "b,draft,post",
        "c,publish,nav_menu_item",
        "d,in review,",
        "gone,trash,",
    ]
    table = "\n".join(f"T,2024-03-05,{row}" for row in rows)
    result = load(f"post_title,post_date,ID,post_status,post_type\n{table}")
    assert (result["created"], result["updated"], result["skipped"]) == (1, 1, 3)
    node.sync()
    assert node.shown(candidates="gone,a") == ["a"]


@pytest.mark.parametrize(
    "content",
    [
        "id,title,categories,tags,author,excerpt,paywalled,fields\n"
        'a,Ann&#8217;s R&D &amp; more,"Local|Arts, books","x, y","Lee, Ann",<p>Short</p>,yes,'
        '"{""n"": 1}"',
        '{"id": "a", "title": "Ann’s R&D & more", "sections": ["Local", "Arts, books"], '
        '"tags": ["x", "y"], "authors": [{"name": "Lee, Ann"}], "teaser": "Short", '
        '"paywalled": true, "fields": {"n": 1}}',
    ],
    ids=["csv", "json"],
)
def test_a_table_fills_every_field(site, load, content):
    load(content)
    found = site.articles.get()
    assert (found.title, found.teaser) == ("Ann’s R&D & more", "Short")
    assert (found.sections, found.tags) == (["Local", "Arts, books"], ["x", "y"])
    assert (found.authors, found.paywalled, found.fields) == (["Lee, Ann"], True, {"n": 1})


def test_importing_under_another_rule_changes_ids_only_when_asked(site, load):
    for options, cms_id in [
        ((), "https://news.test/?p=1"),
        (("--id-from", "number"), "1"),
        ((), "1"),
    ]:
        load(rss(post(1)), *options)
        assert site.articles.get().cms_id == cms_id
