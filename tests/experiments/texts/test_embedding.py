import subprocess
import sys

import pytest

from experiments.analytics.upkeep_checks import text_checks
from experiments.learning import text_index
from experiments.models import TextFit, TextVectors
from experiments.texts import embedding
from newsroom.actions.articles import upsert_articles
from newsroom.actions.base import OPERATOR
from tests.harness.api import eventually
from tests.harness.tastes import live, publish, stories


def nearest(node, article):
    return live(node).knowledge.index.related(article, 1)[0].rstrip("0123456789")


def test_new_and_edited_articles_get_vectors_without_a_new_fit(node):
    publish(node)
    fit = TextFit.objects.get().pk
    for title, subject in (("garlic butter sauce", "cooking"), ("lunar rocket probe", "space")):
        node.put_article("new", title=title)
        assert embedding.follow(node.site.pk, 1) is None
        node.sync()
        assert nearest(node, "new") == subject
    assert TextFit.objects.get().pk == fit and len(live(node).knowledge.index) == 41


def test_a_new_fit_is_swapped_in_whole(node, monkeypatch):
    monkeypatch.setattr(embedding, "ARTICLES_AT_ONCE", 10)
    monkeypatch.setattr(text_index, "ROWS_A_STEP", 2)
    publish(node, each=3)
    upsert_articles(OPERATOR, node.site, stories(10))
    draft = embedding.follow(node.site.pk, 10)
    assert embedding.follow(node.site.pk, 10) is None  # it is under way
    node.sync()
    before = live(node).knowledge.index
    assert not embedding.build(draft, 0)
    node.sync()
    assert live(node).knowledge.index is before
    assert embedding.build(draft, 10) and embedding.build(draft, 10)
    node.sync()
    after, stored = live(node).knowledge.index, text_index.stored_index(node.site.pk)
    assert len(after) == 40 and after.buffer[:] == stored.buffer != before.buffer[:]
    assert set(TextVectors.objects.values_list("fit", flat=True)) == {draft}


def test_a_draft_whose_task_was_lost_is_made_again(node):
    node.put_article("a")
    lost = embedding.follow(node.site.pk, 1)
    TextFit.objects.update(time=0)
    embedding.update_now(node.site.pk)
    assert TextFit.objects.get(live=True).pk != lost and embedding.build(lost, 1)


def test_the_built_in_model_stands_in_for_one_that_fails(node, settings, tmp_path):
    publish(node)
    assert not list(text_checks(node.site))
    settings.TEXT_MODEL = str(tmp_path / "missing")
    assert [check.state for check in text_checks(node.site)] == ["waiting"]
    embedding.update_now(node.site.pk)
    node.sync()
    (check,) = text_checks(node.site)
    assert (check.name, check.state) == ("text_model", "warn") and "missing" in check.finding
    assert nearest(node, "space0") == "space"
    assert embedding.follow(node.site.pk, 1) is None
    TextFit.objects.update(time=0)
    assert embedding.follow(node.site.pk, 1)


@pytest.mark.slow
@pytest.mark.once
def test_no_web_worker_loads_a_text_model():
    code = (
        "import sys, os; os.environ['DJANGO_SETTINGS_MODULE'] = 'newsroom.settings'\n"
        "import newsroom.wsgi, experiments.tasks, django.urls\n"
        "django.urls.get_resolver().url_patterns\n"
        "print([m for m in sys.modules if m.endswith(('text_model', 'onnxruntime', 'sklearn'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_running_node_finds_related_stories_by_itself(server):
    server.put_slot(size=2, pool_size=2, holdout=0)
    for story in stories(5):
        server.put_article(story.pop("id"), **story | {"published_at": str(story["published_at"])})
    with server.celery():
        eventually(lambda: any(a.startswith("space") for a in server.shown(page="space4")), 60)
