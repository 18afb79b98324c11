"""Status, tags, authors and filters, as editors meet them."""

import time

import pytest

from experiments.analytics.control_times import ControlTimes
from newsroom.actions.suspensions import suspend
from newsroom.search import matching
from tests.harness.past_views import past_views
from tests.harness.person import Tab, words


def test_every_page_says_that_a_story_is_unpublished(node, stories, editor):
    test = node.cms("POST", "headline-tests", {"article": "a0", "variants": [{"title": "B"}]}).json
    node.cms("POST", "slots/top/pins", {"article": "a0"})
    node.cms("PUT", "articles/a0", {"status": "unpublished"})
    suspend(stories["a1"])
    node.sync()
    assert "when it is published in your CMS" in words(editor.get("article", stories["a0"].pk))
    assert "found to be gone" in words(editor.get("article", stories["a1"].pk))
    assert "The story is unpublished in your CMS." in words(editor.get("desk"))
    assert "Unpublished “Story a0”" in words(editor.get("activity"))
    assert "is unpublished, so the test waits" in words(editor.get("headline", test["id"]))
    assert node.cms("GET", "headline-tests", status="running").json["results"] == []
    assert len(node.cms("GET", "headline-tests", status="paused").json["results"]) == 1
    for show, cms_id in (("unpublished", "a0"), ("suspended", "a1")):
        (row,) = editor.get("articles", show=show).context["table"].rows
        assert (row[1], row[2].value) == (cms_id, show.capitalize())


def test_a_pin_did_not_hold_while_its_story_was_unpublished(node, stories):
    node.cms("POST", "slots/top/pins", {"article": "a0"})
    for status in ("unpublished", "published", "unpublished"):
        node.cms("PUT", "articles/a0", {"status": status})
    last, back, first = (e.time.timestamp() for e in node.site.audit.all()[:3])
    times = ControlTimes(node.slot, 0, last + 60, last + 60)
    (_, end), later = times.held(times.pins[0])
    assert (end, later) == (first, (back, last))


@pytest.mark.parametrize(
    ("filters", "sentence"),
    [
        ({"exclude_tags": ["Wire", "quiz"]}, "This slot leaves out stories tagged quiz."),
        ({"authors": ["Bo", "Cy"]}, "takes only stories by Bo or Cy; this story is by Ann."),
        ({"paywalled": "only"}, "takes only paywalled stories; this story is not."),
        ({"fields": {"rank": 2}}, "only stories whose rank is 2; for this story it is 1."),
        ({}, "This slot leaves out sponsored stories. A pin would show it."),
    ],
)
def test_the_explanation_names_the_filter(node, editor, filters, sentence):
    node.put_article("a", tags=["Quiz"], authors=["Ann"], fields={"rank": 1}, sponsored=True)
    node.put_slot(**filters)
    node.sync()
    assert sentence in words(editor.get("article", node.site.articles.get().pk))
    assert "No story fits this slot" in words(editor.get("desk"))


@pytest.mark.parametrize("where", ["dashboard", "admin"])
def test_filters_are_set_in_the_slot_form(node, admin, where):
    node.put_article("a", tags=["Cup", "Quiz"], authors=["Smith, Ann"])
    node.put_slot(exclude_fields={"live": True})
    tab = Tab(admin.client, f"/admin/newsroom/slot/{node.slot.pk}/change/")
    tab = tab if where == "admin" else admin.open("slot", node.slot.pk)
    refused = tab.save(tags="Cup, Quiz", authors="Smith, Ann", fields="north", sponsored="only")
    assert "as name = value" in refused.words
    assert refused.save(fields="region = north\nregion = a=b").saved
    saved = {"tags": ["Cup", "Quiz"], "authors": ["Smith, Ann"], "sponsored": "only"}
    saved |= {"fields": {"region": ["north", "a=b"]}, "exclude_fields": {"live": [True]}}
    assert node.cms("GET", "slots/top").json.items() >= saved.items()
    assert "Sponsored stories: only these" in node.site.audit.first().summary


def test_the_admin_edits_the_new_fields(node, admin):
    node.put_article("a", sections=["News", "Sport"], tags=["Cup"], fields={"n": 1})
    tab = Tab(admin.client, f"/admin/newsroom/article/{node.site.articles.get().pk}/change/")
    refused = tab.save(other_sections="Local", tags="", status="unpublished", fields='{"n": []}')
    assert "Send a text, a number, true or false" in refused.words
    assert refused.save(fields="").saved
    saved = {"sections": ["News", "Local"], "tags": [], "status": "unpublished", "fields": {}}
    assert node.cms("GET", "articles/a").json.items() >= saved.items()


def test_search_takes_sections_tags_and_authors(node):
    node.put_article("a", sections=["News", "İstanbul"], tags=["Işık"], authors=["Ann Smith"])
    node.put_article("b", title="İSTANBUL’DA IŞIK")
    for text, found in [("istanbul ışık", "ab"), ("ann smith", "a"), ("news", "a"), ("new", "")]:
        assert "".join(sorted(a.cms_id for a in matching(node.site.articles.all(), text))) == found


def test_search_splits_words_that_have_no_spaces(node):
    node.put_article("a", title="東京都の選挙が始まる")
    node.put_article("b", title="น้ำท่วมหนักในกรุงเทพ")
    for text, found in [("東京選挙", ["a"]), ("京都選手", []), ("กรุงเทพน้ำท่วม", ["b"])]:
        assert [article.cms_id for article in matching(node.site.articles.all(), text)] == found


def test_performance_splits_by_author_tag_and_paywall(node, editor):
    node.put_article("a", authors=["ann", "Bo"], tags=["Cup"], paywalled=True)
    node.put_article("b", authors=["Ann"])
    for article, views in (("a", 10), ("b", 30), ("unknown", 5)):
        past_views(node.slot, time.time() - 7200, [article], views, 1)
    tables = {t.name: t for t in editor.get("performance").context["cuts"]}
    for name, views in {
        "authors": {"Ann": 40, "Bo": 10, "No author": 5},
        "tags": {"Cup": 10, "No tag": 35},
        "paywalls": {"Paywalled": 10, "Free": 30, "Not in the catalogue": 5},
    }.items():
        assert {row[0]: row[1] for row in tables[name].rows} == views
    assert '"Ann",40,' in editor.get("performance", csv="authors").text
    stats = node.stats()
    assert [(row["name"], row["views"]) for row in stats["authors"] + stats["paywall"]] == [
        *(("Ann", 40), ("Bo", 10), ("Free", 30), ("Paywalled", 10))
    ]
