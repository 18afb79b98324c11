from dashboard.shell.pages import url
from newsroom.models import Article
from tests.harness.api import ORIGIN


def test_a_card_that_was_never_viewed_is_offered_for_withdrawal(node, editor):
    node.pick(candidates="first,never-viewed")
    node.sync()
    assert "Withdraw never-viewed" in editor.read("desk")
    for text in ("", "viewed", f"{ORIGIN}/news/never-viewed.html"):
        assert "never-viewed" in editor.get("find_to_withdraw", q=text).context["cards"]


def test_a_mistyped_id_is_listed_as_withdrawn_and_leaves_nothing_when_restored(node, editor):
    assert "Withdraw “<b>tpyo”" in editor.read("find_to_withdraw", q=" <b>tpyo ")
    editor.client.post(url(node.site, "withdraw_id") + "?id=<b>tpyo")
    assert "Withdrew “<b>tpyo”" in editor.read("activity")
    assert "tpyo" in editor.read("articles", show="withdrawn")
    assert "tpyo" not in editor.read("articles", show="undated")
    placeholder = Article.objects.get()
    assert "withdrawn by anna" in editor.read("article", placeholder.pk)
    editor.post("restore", placeholder.pk)
    assert not Article.objects.exists()


def test_a_pasted_address_finds_its_story_despite_tracking_parameters(editor, stories):
    assert "Story a1" in editor.read("find_to_withdraw", q=f"{ORIGIN}/a1/?utm_source=x#top")
