import io

import pytest
from django.core.management import call_command

from experiments.models import Phase
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site

GOOD = {"title": "A title", "url": "https://news.example/x"}


def test_omitted_fields_keep_their_values(node):
    before = node.put_article("x", section="sport", topic="cup", text="Words")
    after = node.cms("PUT", "articles/x", {"title": "<script>Corrected"})
    assert (after.status, after.json) == (200, before | {"title": "<script>Corrected"})
    assert node.cms("PUT", "articles/x", {"topic": ""}).json["topic"] == ""


def test_a_time_without_an_offset_is_the_newsrooms(node):
    configure_site(OPERATOR, node.site, time_zone="Europe/Amsterdam")
    stored = node.put_article("x", published_at="2026-07-01T12:00:00")
    assert stored["published_at"] == "2026-07-01T12:00:00+02:00"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"title": "No address"}, "url"),
        ({"url": GOOD["url"]}, "title"),
        (GOOD | {"url": "javascript:alert(1)"}, "url"),
        (GOOD | {"url": "https://[broken"}, "url"),
        (GOOD | {"image_url": "ftp://news.example/a.png"}, "image_url"),
        (GOOD | {"title": "A\0B"}, "title"),
        (GOOD | {"title": ["list"]}, "title"),
        (GOOD | {"published_at": "soon"}, "published_at"),
        (GOOD | {"published_at": "9999-12-31T23:59:59Z"}, "published_at"),
        ([], "non_field_errors"),
        (b"{", "detail"),
        (b"[" * 50 + b"]" * 50, "detail"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_article_names_the_field_and_stores_nothing(node, body, field):
    reply = node.cms("PUT", "articles/x", body)
    assert (reply.status, list(reply.json)) == (400, [field])
    assert node.cms("GET", "articles").json["results"] == []


def test_articles_come_in_pages(node):
    node.put_articles(3)
    page = node.cms("GET", "articles", page_size=2).json
    assert [article["id"] for article in page["results"]] == ["a0", "a1"]
    assert "page=2" in page["next"]


def test_a_slot_has_the_contracts_defaults(node):
    slot = node.cms("PUT", "slots/new").json
    assert [slot[k] for k in ("size", "pool_size", "policy", "holdout")] == [1, 10, "auto", 0.1]
    assert node.put_slot("new", size=12)["pool_size"] == 12


@pytest.mark.parametrize(
    "body",
    [
        {"size": 0},
        {"size": 31},
        {"holdout": 1.5},
        {"holdout": "NaN"},
        {"max_age_hours": "NaN"},
        {"policy": "magic"},
        {"policy_settings": {"alpha": 1}},
        {"goal_settings": {"kind": 1}},
        {"sections": "sport"},
        {"size": 5, "pool_size": 2},
    ],
    ids=str,
)
def test_a_bad_slot_names_the_field(node, body):
    reply = node.cms("PUT", "slots/top", body)
    assert (reply.status, list(reply.json)) == (400, [list(body)[-1]])


def test_only_a_change_of_split_or_goal_opens_a_phase(node):
    for body, phases in (
        ({"size": 2}, 1),
        ({"holdout": 0.2}, 2),
        ({"goal": "engaged"}, 3),
        ({}, 3),
    ):
        node.put_slot(**body)
        assert Phase.objects.count() == phases


def test_a_key_opens_only_its_own_site(node):
    node.put_articles(1)
    rival = node.another_site()
    assert rival.cms("GET", "articles").json["results"] == []
    assert rival.cms("DELETE", "articles/a0").status == 204
    assert not node.cms("GET", "articles/a0").json["withdrawn"]
    assert rival.cms("POST", "slots/top/pins", {"article": "a0"}).status == 400
    assert rival.shown() == []
    headers = {"Authorization": f"Bearer {node.public_key}"}
    assert node.request("GET", "/api/v1/articles", headers=headers).status == 401


@pytest.mark.once
def test_the_schema_is_valid_and_its_page_opens(node):
    call_command("spectacular", "--fail-on-warn", "--validate", stdout=io.StringIO())
    assert node.request("GET", "/api/docs/").status == 200


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run", stdout=io.StringIO())
