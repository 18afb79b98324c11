"""The desk's previews by page, visit and example reader, and Audience's report on them."""

import pytest

from tests.dashboard.test_desk import board, on_page
from tests.harness.person import words
from tests.harness.tastes import publish, set_weights, visits

pytestmark = pytest.mark.once


@pytest.fixture
def paper(node):
    node.put_slot(size=1, pool_size=4, holdout=0)
    publish(node)
    return node


def test_a_storys_page_shows_what_is_read_after_it_and_why(paper, editor):
    visits(paper, 30, "cooking7", previous="space0")
    visits(paper, 30, "football0", previous="markets0")
    paper.sync()
    set_weights(paper, follows=10)
    on = {"on": "story:space0"}
    lead = board(editor, **on)[0]
    assert (lead.preview.candidate.id, lead.because) == ("cooking7", "often read after this story")
    assert "cooking7" not in [row.preview.candidate.id for row in board(editor)]

    def why(story, **query):
        article = paper.site.articles.get(cms_id=story)
        return editor.read("why", article.pk, paper.slot.pk, **query)

    assert "What helps it most: often read after this story" in why("cooking7", **on)
    assert "The reader is on this story" in why("space0", **on)
    assert "pushed it out" in why("cooking7")


def test_every_example_reader_gets_their_own_subject(paper, editor):
    set_weights(paper, taste=20)
    examples = [key for key in editor.get("desk").context["choice"].readers if "likes:" in key]
    assert len(examples) >= 4
    for key in [*examples, "likes:space9"]:  # one that has left the menu still works
        subject = key.removeprefix("likes:").rstrip("0123456789")
        assert on_page(editor, **{"as": key}) == [f"{subject}0"]


def test_a_section_a_source_and_a_region(node, editor):
    node.put_articles(2, "news", section="News")
    node.put_articles(2, "sport", section="Sport")
    node.put_slot(size=2, holdout=0)
    node.sync()
    query = {"on": "section:Sport", "source": "search", "region": "<b>North</b>"}
    assert set(on_page(editor, **query)) == {"sport0", "sport1"}
    page = editor.get("desk", **query)
    assert "<b>North" not in page.text
    assert "on the Sport page, arriving from a search engine, in" in words(page)


def test_a_preview_of_what_is_gone_is_the_front_page(node, stories, editor):
    query = {"on": "story:gone", "as": "likes:gone", "source": "owl", "region": "x" * 999}
    assert "Previewing as" not in editor.read("desk", **query)


def test_audience_says_when_it_cannot_tell_and_what_counts(paper, editor):
    assert "Too early to tell" in editor.read("personal")
    set_weights(paper, taste=1)
    assert "Fits what this reader reads" in editor.read("personal")
    paper.put_slot(policy="latest")
    paper.sync()
    assert "No slot is ordered automatically" in editor.read("personal")
