import pytest

from dashboard.shell.pages import url
from experiments.insights.cards import record_day
from experiments.models import Insight, Segment, Segmentation
from experiments.segments.attributes import store_attributes
from newsroom.models import Role
from tests.harness.segments_world import TODAY, UNEVEN, run

PAGES = ["audience", "themes", "click_clusters", "insights", "insight_numbers"]
HOSTILE = "=<img src=x onerror=alert(1)>"


@pytest.fixture
def editor(client, site, member):
    client.force_login(member(site))
    return client


def test_empty_pages_say_what_is_missing(editor, site):
    pages = [editor.get(url(site, name)).text for name in PAGES]
    notes = ["Looking for segments", "No themes", "No click clusters", "Too early", "Nothing to"]
    assert all(note in page for note, page in zip(notes, pages, strict=True))


@pytest.mark.slow
def test_full_pages_keep_a_name_as_text_and_export_their_tables(editor, trained):
    site = trained.site
    editor.post(url(site, "name_segment", 2), {"name": HOSTILE})
    store_attributes(
        site, {site.reader_hash(f"r{n}"): {"age": 20 + n % 50, "gender": "f"} for n in range(400)}
    )
    run("cluster_clicks")
    Segmentation.objects.update(perplexity=[[5, 40.0], [10, 30.0]])
    record_day(site, TODAY, UNEVEN)
    pages = {name: editor.get(url(site, name)).text for name in PAGES}
    assert not any("<img src=x" in page for page in pages.values())
    assert "=&lt;img" in pages["audience"] and "=&lt;img" in pages["insights"]
    assert "predict clicks better" in pages["audience"]
    assert [page.count("data-figure") for page in pages.values()] == [0, 2, 5, 1, 1]
    assert f'"\'{HOSTILE}"' in editor.get(url(site, "audience"), {"csv": "segments"}).text
    assert editor.get(url(site, "themes"), {"csv": "trends"}).text.count("\n") == 31
    assert (
        "Median age: all, adjusted"
        in editor.get(url(site, "click_clusters"), {"csv": "agreement"}).text
    )


def test_only_the_sites_editors_name_segments_and_decide_cards(client, node, trained, member):
    site = trained.site
    record_day(site, TODAY, UNEVEN)
    naming, done = (
        url(site, "name_segment", 1),
        url(site, "decide_insight", Insight.objects.get().pk, "done"),
    )
    users = member(node.another_site().site), member(site, Role.VIEWER), member(site)
    for user, status in zip(users, (404, 403, 302), strict=True):
        assert (Insight.objects.get().status, Segment.objects.first().name) == ("open", "")
        client.force_login(user)
        assert client.post(naming, {"name": "Fans"}).status_code == status
        assert client.post(done).status_code == status
    assert (Insight.objects.get().status, Segment.objects.first().name) == ("done", "Fans")
    assert "Reopen" in client.get(url(site, "insights")).text


def test_an_editor_makes_segments_by_rule_and_by_section(editor, world):
    site = world.site
    wrong = editor.post(url(site, "new_segment_rules"), {"name": "Age", "rules": "Young: age < x"})
    assert "needs a number" in wrong.text
    store_attributes(site, {1: {"age": 20}})
    made = editor.post(
        url(site, "new_segment_rules"),
        {"name": "Age", "rules": "Young: age < 30\nRest:"},
        follow=True,
    )
    assert "Young" in made.text and "1 reader " in made.text
    editor.post(url(site, "new_interests"), {"key": "section:Sport", "segments": 3, "days": 7})
    editor.post(
        url(site, "segmentation_settings") + "?by=section:Sport", {"segments": 2, "days": 7}
    )
    editor.post(url(site, "delete_segmentation") + "?by=rules:Age")
    assert list(Segmentation.objects.values_list("key", "segments")) == [("section:Sport", 2)]
