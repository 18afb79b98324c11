from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from experiments.segments import tasks
from newsroom.models import AuditEntry
from tests.harness.segments_world import looked_up

YOUNG_WOMEN = {"name": "Young women", "when": "gender = female and age <= 28"}


def test_segments_can_be_listed_and_named_by_their_own_site_only(node, trained):
    assert node.cms("PATCH", "segmentations/general/segments/2", {"name": "Fans"}).status == 200
    [general] = node.cms("GET", "segmentations").json["results"]
    assert general["segments"][1]["label"] == "Fans"
    assert AuditEntry.objects.first().verb == "name_segment"
    rival = node.another_site()
    assert rival.cms("GET", "segmentations/general").json["segments"] == []
    assert rival.cms("PATCH", "segmentations/general/segments/2", {"name": "x"}).status == 404
    assert node.request("GET", "/api/v1/segmentations").status == 401


def test_themes_have_demand_supply_and_a_daily_trend(node, trained):
    report = node.cms("GET", "segmentations/general/themes").json
    assert len(report["days"]) == len(report["themes"][0]["trend"]) == 30
    assert report["themes"][0]["trend"][0] is None
    assert report["themes"][0]["trend"][-3] is not None
    for share in ("demand", "supply"):
        assert sum(theme[share] for theme in report["themes"]) == pytest.approx(1, abs=0.001)


def test_a_variant_is_set_up_trained_and_deleted(
    node, imported, eager, django_capture_on_commit_callbacks
):
    path = "segmentations/section:Sport"
    assert node.cms("PUT", path, {"segments": 2, "themes": 4}).status == 201
    node.cms("PUT", "segmentations/general", {"segments": 2, "themes": 4})
    with django_capture_on_commit_callbacks(execute=True):
        assert node.cms("POST", f"{path}/train").status == 202
    assert node.cms("POST", f"{path}/perplexity").status == 202
    found = node.cms("GET", path).json
    assert (len(found["segments"]), found["articles"], len(found["perplexity"])) == (2, 30, 2)
    assert node.cms("DELETE", "segmentations/general").status == 409
    assert node.cms("DELETE", path).status == 204


def test_rules_divide_readers_and_follow_their_attributes(node):
    people = {"ann": (20, "Female"), "bea": ("50", "female"), "cor": (30, "male")}
    for name, (age, gender) in people.items():
        assert (
            node.cms("PUT", f"readers/{name}/attributes", {"age": age, "gender": gender}).status
            == 200
        )
    node.cms("PUT", "segmentations/rules:thesis", {"rules": [YOUNG_WOMEN, {"name": "Others"}]})
    halves = [
        {"name": "Younger", "when": "age <= median"},
        {"name": "Older", "when": "age > median"},
    ]
    assert node.cms("PUT", "segmentations/rules:age", {"rules": halves}).json["medians"] == {
        "age": 30
    }
    assert looked_up(node.site, [*people, "dan"], "rules:thesis") == [1, 2, 2, 0]
    assert looked_up(node.site, people, "rules:age") == [1, 2, 1]

    node.cms("PUT", "readers/dan/attributes", {"age": 18, "gender": "female"})
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=1)):
        tasks.train_due()
    assert looked_up(node.site, ["dan"], "rules:thesis") == [1]
    men = {"name": "Men", "when": "gender = male"}
    node.cms("PUT", "segmentations/rules:thesis", {"rules": [men, YOUNG_WOMEN]})
    assert looked_up(node.site, ["ann"], "rules:thesis") == [1]


def test_click_clusters_are_computed_on_request(node, imported, eager):
    assert "not been computed" in node.cms("GET", "click-clusters").json["problem"]
    assert node.cms("POST", "click-clusters", {"sample": 50}).status == 202
    tasks.expire_and_recluster()  # repeats the selection
    assert node.cms("GET", "click-clusters").json["readers"] == 50


@pytest.mark.parametrize(
    ("method", "path", "body", "field"),
    [
        ("PUT", "segmentations/warm", {}, "key"),
        ("PUT", "segmentations/hot", {"segments": 10**30}, "segments"),
        ("PUT", "segmentations/hot", {"rules": [YOUNG_WOMEN]}, "rules"),
        ("PUT", "segmentations/rules:a", {}, "rules"),
        ("PUT", "segmentations/rules:a", {"rules": [{"name": "A", "when": "age"}]}, "rules"),
        ("PUT", "readers/a/attributes", [], "attributes"),
        ("PUT", "readers/a/attributes", {"age": {}}, "age"),
        ("PUT", "readers/a/attributes", {"city": "a\0"}, "city"),
        ("POST", "click-clusters", {"sample": 10**6}, "sample"),
        ("POST", "click-clusters", {"cutoffs": [2]}, "cutoffs"),
        ("GET", "insights/numbers?day=monday", None, "day"),
    ],
)
def test_bad_input_names_the_field(node, method, path, body, field):
    reply = node.cms(method, path, body)
    assert (reply.status, list(reply.json)) == (400, [field])
