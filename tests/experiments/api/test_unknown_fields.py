import pytest
from django.utils import timezone
from drf_spectacular.generators import SchemaGenerator

from tests.harness.furnished_site import ENDPOINTS, furnish


def test_every_body_refuses_an_unknown_field_by_name(node, offline):
    ids, accepted = furnish(node, "Word"), []
    for route, (path, methods) in ENDPOINTS.items():
        for method, body in methods.items():
            if body is not None and not route.endswith("/attributes"):  # the site's own names
                reply = node.cms(method, path.format(**ids), body | {"colour": 1})
                if reply.status != 400 or "colour" not in reply.json:
                    accepted.append(f"{method} {route}")
    assert not accepted


def test_nested_fields_are_named_and_a_typo_gets_a_hint(node):
    buckets = [{"name": "a", "policy": "auto"}, {"name": "b", "policy": "ucb", "wieght": 2}]
    reply = node.cms("POST", "experiments", {"slot": "top", "buckets": buckets})
    assert reply.json == {"buckets": {"1": {"wieght": ["Unknown field. Did you mean weight?"]}}}
    good = {"id": "a", "title": "A", "url": "https://news.example/a"}
    reply = node.cms("POST", "bulk/articles", {"articles": [good, good | {"Section": "S"}]})
    assert [(skip["index"], *skip["faults"]) for skip in reply.json["skips"]] == [(1, "Section")]


def test_a_reply_can_be_sent_back(node, offline):
    ids = furnish(node, "Word")
    node.cms("DELETE", "articles/second")
    node.site.articles.filter(cms_id="third").update(url="", published_at=None)
    node.cms("PUT", "segmentations/rules:a", {"rules": [{"name": "All", "when": ""}]})
    for method, paths in {
        "PUT": "slots/top articles/second articles/third segmentations/hot segmentations/rules:a",
        "PATCH": "feeds/{feed} experiments/{draft} experiments/{experiment}",
    }.items():
        for path in paths.format(**ids).split():
            got = node.cms("GET", path).json
            node.site.feeds.update(last_polled_at=timezone.now())
            reply = node.cms(method, path, got)
            assert reply.status == 200, (path, reply.body)
            assert reply.json == got or path.startswith("feeds")
    got = node.cms("GET", "segmentations/hot").json
    got["settings"]["days"] = 3
    assert node.cms("PUT", "segmentations/hot", got).json["settings"]["days"] == 3
    listed = node.cms("GET", "articles").json["results"][:2]
    assert node.cms("POST", "bulk/articles", {"articles": listed}).json["skipped"] == 0


@pytest.mark.parametrize(
    ("path", "field", "value"),
    [("slots/top", "name", "side"), ("articles/a0", "withdrawn", True), ("articles/a0", "id", "b")],
)
def test_a_changed_read_only_field_is_refused(desk, path, field, value):
    reply = desk.cms("PUT", path, desk.cms("GET", path).json | {field: value})
    assert (reply.status, list(reply.json)) == (400, [field])


@pytest.mark.once
def test_the_schema_says_so():
    shapes = SchemaGenerator().get_schema(public=True)["components"]["schemas"]
    for name in ("SlotRequest", "BucketRequest", "BulkArticleRequest", "SegmentRuleRequest"):
        assert shapes[name]["additionalProperties"] is False
    assert shapes["SlotRequest"]["properties"]["name"] == {"readOnly": True}
