import pytest
from django.contrib import admin
from django.urls import reverse
from django.utils import timezone

from newsroom.models import Article, AuditEntry, Pin, Role, Rule, Slot


@pytest.fixture
def article(node):
    node.put_articles(3)
    return Article.objects.get(cms_id="a2")


def pin_form(node, article, **fields):
    return {"article": article.pk, "slot": node.slot.pk, "position": 1, **fields}


def test_an_editor_finds_pins_and_withdraws(node, article, client, member):
    client.force_login(member(node.site))
    found = client.get("/admin/newsroom/article/", {"q": "Story a2"})
    assert list(found.context["cl"].result_list) == [article]
    form = pin_form(node, article, until_0="2999-01-01", until_1="12:00")
    assert client.post("/admin/newsroom/pin/add/", form).status_code == 302
    node.sync()
    assert {node.pick()["articles"][0]["reason"] for _ in range(60)} == {"pinned"}
    assert Pin.objects.get().until.year == 2999

    selection = {"action": "withdraw_articles", "_selected_action": article.pk}
    client.post("/admin/newsroom/article/", selection)
    node.sync()
    assert "a2" not in {node.shown()[0] for _ in range(60)}
    selection = {"action": "undo_selected", "_selected_action": AuditEntry.objects.first().pk}
    asked = client.post("/admin/newsroom/auditentry/", selection).context["unconfirmed"]
    assert asked.consequences[0].startswith("This brings back")
    client.post("/admin/newsroom/auditentry/", {**selection, "confirm": asked.token})
    node.sync()
    assert node.shown() == ["a2"]


def test_replacing_a_pin_is_confirmed_first(node, article, client, member):
    node.cms("POST", "slots/top/pins", {"article": "a0"})
    client.force_login(member(node.site))
    page = client.post("/admin/newsroom/pin/add/", pin_form(node, article))
    assert "This ends the CMS’s pin of “Story a0”" in page.text
    client.post(
        "/admin/newsroom/pin/add/",
        pin_form(node, article, confirm=page.context["unconfirmed"].token),
    )
    assert Pin.standing().get().article == article


def test_edits_of_articles_rules_slots_and_sites_go_live(node, article, client, member):
    client.force_login(member(node.site, Role.ADMIN))
    site, now = node.site.pk, timezone.now()
    slot = {"size": 2, "pool_size": 5, "policy": "latest", "holdout": 0, "goal": "clicks"}
    for path, form in {
        "article/add": {"site": site, "cms_id": "new", "title": "New", "topic_name": "flood"}
        | {"published_at_0": f"{now:%F}", "published_at_1": f"{now:%T}"},
        "rule/add": {"site": site, "kind": "block", "article": Article.objects.get(cms_id="a0").pk},
        f"slot/{node.slot.pk}/change": slot,
        "slot/add": {"site": site, "name": "more", **slot},
        f"site/{site}/change": {
            **{"name": "Renamed", "language": "nl", "time_zone": "Europe/Amsterdam"},
            "origins": '["https://Other.example:443/home"]',
        },
    }.items():
        reply = client.post(f"/admin/newsroom/{path}/", form)
        assert reply.status_code == 302, reply.context["errors"]
    node.sync()
    assert node.shown(headers={"Origin": "https://other.example"}) == ["new", "a1"]
    assert node.shown("more") == ["new", "a1"]


def test_a_viewer_changes_nothing(node, article, client, member):
    client.force_login(member(node.site, Role.VIEWER))
    assert client.get(f"/admin/newsroom/article/{article.pk}/change/").status_code == 200
    assert client.post("/admin/newsroom/pin/add/", pin_form(node, article)).status_code == 403
    selection = {"action": "withdraw_articles", "_selected_action": article.pk}
    client.post("/admin/newsroom/article/", selection)
    assert not Article.objects.exclude(withdrawn_at=None).exists()


@pytest.mark.slow
def test_no_page_shows_another_site(node, client, member):
    node.put_slot("private-slot")
    node.put_article("private-id", title="Private title", section="private-section")
    node.cms("POST", "slots/private-slot/pins", {"article": "private-id"})
    node.cms("POST", "rules", {"kind": "boost", "article": "private-id", "value": 2})
    theirs = [Article.objects.get(), Pin.objects.get(), Rule.objects.get(), node.slot, node.site]
    rival = node.another_site()
    client.force_login(member(rival.site, Role.ADMIN))

    pages = ["/admin/autocomplete/?app_label=newsroom&model_name=pin&field_name=article"]
    for model in admin.site._registry:
        prefix = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        pages += [
            reverse(f"{prefix}_changelist"),
            f"{reverse(f'{prefix}_add')}?article={theirs[0].pk}",
        ]
    for page in pages:
        text = client.get(page).content.decode()
        assert "private-" not in text and "Private title" not in text and "The Example" not in text
    for row in theirs:
        for view in ("change", "history"):
            page = reverse(f"admin:newsroom_{row._meta.model_name}_{view}", args=[row.pk])
            assert client.get(page).status_code == 302
    form = {"article": theirs[0].pk, "slot": Slot.objects.get(site=rival.site).pk, "position": 1}
    assert (
        "article" in client.post("/admin/newsroom/pin/add/", form).context["adminform"].form.errors
    )
    assert client.get("/admin/newsroom/site/?signing_key__startswith=a").status_code == 400
