import pytest

URL = "https://news.example/a"


def bulk(api, articles):
    return api.cms("POST", "bulk/articles", {"articles": articles})


def test_valid_articles_are_stored_and_the_rest_named(node):
    node.put_article("old", section="Sport")
    node.cms("DELETE", "articles/old")
    reply = bulk(
        node,
        [
            {"id": "a", "title": "A", "url": URL, "published_at": "never"},
            {"id": 7, "title": "Seven", "url": URL, "topic": "Flood"},
            {"id": "b", "title": "No address"},
            {"id": "old", "title": "Renamed"},
            None,
            {"id": 7, "section": "Local"},
        ],
    ).json
    assert (reply["created"], reply["updated"], reply["skipped"]) == (1, 2, 3)
    faults = {skip["index"]: list(skip["faults"]) for skip in reply["skips"]}
    assert faults == {0: ["published_at"], 2: ["url"], 4: ["non_field_errors"]}
    old, seven = node.cms("GET", "articles").json["results"]
    assert (old["title"], old["section"], old["withdrawn"]) == ("Renamed", "Sport", True)
    assert (seven["id"], seven["topic"], seven["section"]) == ("7", "Flood", "Local")


def test_indices_hold_across_batches(node):
    articles = [{"id": f"a{n}", "title": "A", "url": URL} for n in range(1500)]
    articles[3]["title"], articles[1400]["url"] = "", "nowhere"
    reply = bulk(node, articles).json
    assert [skip["index"] for skip in reply["skips"]] == [3, 1400]
    assert reply["created"] == node.site.articles.count() == 1498


@pytest.mark.parametrize("articles", ["a", None, [{}] * 10_001, [{"id": "a"}]], ids=range(4))
def test_a_useless_body_is_refused(node, articles):
    assert bulk(node, articles).status == 400
