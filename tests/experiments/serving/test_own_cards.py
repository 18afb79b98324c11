"""What a slot does with the cards that a page names."""

import orjson
import pytest

from experiments.models import CandidateSet
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site
from newsroom.models import Article
from tests.harness.api import later

CARDS = "local,old,sport,undated,unknown"


@pytest.fixture
def sport(node):
    node.put_slot(size=5, sections=["Sport"], max_age_hours=24)
    node.put_article("local", section="Local")
    node.put_article("old", section="Sport", published_at=later(days=-2))
    node.put_article("sport", section="sport")
    node.put_article("undated", section="Sport")
    Article.objects.filter(cms_id="undated").update(published_at=None)
    node.sync()
    return node


@pytest.mark.parametrize("holdout", [0, 1])
def test_sections_and_age_apply_in_every_bucket_and_remove_no_card(sport, holdout):
    sport.put_slot(policy="random", holdout=holdout)
    sport.sync()
    pick = sport.pick(candidates=CARDS)
    competing = ["sport", "undated", "unknown"]
    assert sorted(article["id"] for article in pick["articles"]) == competing
    assert pick["withdrawn"] == []
    sport.sync()
    assert orjson.loads(CandidateSet.objects.get().articles) == competing  # what replay reads


def test_a_pin_overrides_them(sport):
    assert sport.cms("POST", "slots/top/pins", {"article": "local", "position": 1}).status < 300
    sport.sync()
    assert sport.shown(candidates=CARDS)[0] == "local"


def test_observing_removes_only_withdrawn_and_embargoed_cards(sport):
    assert sport.cms("POST", "rules", {"kind": "block", "article": "local"}).status < 300
    assert sport.cms("POST", "rules", {"kind": "never_lead", "article": "old"}).status < 300
    sport.put_article("sport", topic="Cup"), sport.put_article("undated", topic="Cup")
    sport.put_article("soon", published_at=later(hours=1))
    sport.cms("DELETE", "articles/gone")
    configure_site(OPERATOR, sport.site, observe_only=True)
    sport.sync()
    for parameter in ("candidates", "fallback"):
        pick = sport.pick(**{parameter: "old,gone,soon,local,sport,undated"})
        assert [a["id"] for a in pick["articles"]] == ["old", "local", "sport", "undated"]
        assert pick["withdrawn"] == ["gone", "soon"]


def test_a_live_template_is_filled_from_the_pool_and_told_of_takedowns(sport):
    sport.cms("DELETE", "articles/local")
    sport.sync()
    pick = sport.pick(fallback="local,old")
    assert ([a["id"] for a in pick["articles"]], pick["withdrawn"]) == (["sport"], ["local"])


def test_a_check_for_takedowns_is_no_caller(sport):
    assert sport.pick(candidates="sport", check=1)["withdrawn"] == []
    sport.sync()
    assert not CandidateSet.objects.exists()
