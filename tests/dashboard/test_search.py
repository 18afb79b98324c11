"""Finding stories, on every page that searches them."""

import pytest

from newsroom.folding import fold
from newsroom.models import Article, Role
from newsroom.search import matching


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("Goalkeeper’s late save", "Goalkeeper's"),
        ("Goalkeeper's late save", "GOALKEEPER’S"),
        ("The café reopens", "cafe"),
        ("The cafe reopens", "CAFE\u0301"),
        ("Flood gates hold", "flood, gates"),
        ("Flood-gates hold", "“gates” flood"),
        ("Łódź and Tromsø", "lodz tromso"),
        ("Die Straße", "STRASSE"),
        ("İSTANBUL", "istanbul"),
        ("Ёлка в Москве", "елка МОСКВЕ"),
        ("Σεισμός", "ΣΕΙΣΜΟΣ"),
        ("東京で地震", "地震"),
        ("서울 날씨", "날씨"),
        ("U.S. votes", "us votes"),
        ("\ufdfa" * 1000, "\ufdfa"),
    ],
    ids=range(15),
)
def test_case_accents_and_punctuation_do_not_matter(node, title, text):
    node.put_article("other"), node.put_article("it")
    node.put_article("it", title=title)
    assert [article.cms_id for article in matching(Article.objects.all(), text)] == ["it"]


def test_a_section_matches_only_as_a_whole(node):
    node.put_article("it", title="Derby", section="Économie locale")
    for text, count in {"economie locale": 1, "eco": 0, "_": 0, "\0%": 0}.items():
        assert matching(Article.objects.all(), text).count() == count
    assert fold("कि") != fold("का")


def test_every_page_searches_alike(node, editor):
    node.put_article("it", title="Goalkeeper’s café", topic="Coupe d’été")
    node.put_article("other")
    pages = [
        editor.get(name, q="goalkeeper's, CAFE")
        for name in ("articles", "choose", "find_to_withdraw", "headlines")
    ]
    for text in ("goalkeeper's, CAFE", "d'ete", "it"):
        pages.append(editor.client.get("/admin/newsroom/article/", {"q": text}))
    node.cms("POST", "slots/top/pins", {"article": "it"})
    pages.append(editor.client.get("/admin/newsroom/pin/", {"q": "goalkeeper's, CAFE"}))
    for page in pages:
        assert "Goalkeeper’s café" in page.text
        assert "Story other" not in page.text


def test_an_article_added_in_the_admin_without_a_date_stays_out(node, person):
    fields = {"site": node.site.pk, "cms_id": "draft", "title": "A draft"}
    assert (
        person(Role.EDITOR).client.post("/admin/newsroom/article/add/", fields).status_code == 302
    )
    node.sync()
    assert Article.objects.get().published_at is None
    assert node.shown() == []
