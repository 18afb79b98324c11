"""A kind of rule that is defined once is known everywhere."""

from dataclasses import replace

import pytest

from newsroom.models import Role
from newsroom.rule_kinds import BOOST, RULE_KINDS, RuleValue


@pytest.fixture
def bury(monkeypatch):
    kind = replace(
        BOOST,
        name="bury",
        label="Bury",
        describe=lambda value, section, slot: f"Buried {value:g} deep",
        value=RuleValue("How deep", "a depth", low=1, high=9, usual=3),
        weight=lambda value, left: 10**-value,
        promotes_above=None,
    )
    monkeypatch.setitem(RULE_KINDS, kind.name, kind)


def test_a_new_kind_reaches_the_dialog_serving_and_explanations(bury, node, member, client):
    node.put_articles(2)
    node.put_slot(policy="latest", holdout=0)
    node.sync()
    client.force_login(member(node.site, Role.EDITOR))
    page = f"/sites/{node.site.slug}/articles/{node.site.articles.get(cms_id='a0').pk}/"
    assert f"{page}rules/bury/" in client.get(page).text
    assert "How deep" in client.get(f"{page}rules/bury/").text
    assert client.post(f"{page}rules/bury/", {"value": 10, "lasts": 3}).status_code == 200
    assert client.post(f"{page}rules/bury/", {"value": 4, "lasts": 3}).status_code == 302
    node.sync()
    assert "Buried 4 deep" in client.get(page).text
    assert node.shown() == ["a1"]
