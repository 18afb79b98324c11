"""A new test starts from the site's finished ones."""

import sys

import pytest
from django.utils import timezone

from experiments.headlines.tasks import advance_headline_tests
from experiments.models import HeadlineTest, Variant, VariantRound
from newsroom.models import Article
from tests.harness.traffic import call


def finish_tests(count):
    """Questions did 30% better, in whichever place."""
    article, now = Article.objects.get(cms_id="a1"), timezone.now()
    for n in range(count):
        titles = [f"Council closes road {n}", f"Why did the council close road {n}?"]
        titles, lift = (titles[::-1], 1 / 1.3 - 1) if n % 2 else (titles, 0.3)
        result = {"lift": lift, "low": lift - 0.1, "high": lift + 0.1}
        test = HeadlineTest.objects.create(
            article=article,
            title=titles[0],
            status="likely",
            serving=False,
            deadline=now,
            ended_at=now,
            views_learned=20_000,
        )
        for fields in ({"number": 0}, {"number": 1, "title": titles[1], **result}):
            variant = Variant.objects.create(test=test, **fields)
            VariantRound.objects.create(
                variant=variant, round=0, views=10_000, clicks=300, reward=300, squares=300
            )


def add(node, *titles):
    body = {"article": "a0", "variants": [{"title": title} for title in titles]}
    path = f"headline-tests/{call(node, 'POST', 'headline-tests', body, 201)['id']}"
    advance_headline_tests()
    return call(node, "GET", path)


def shares(test):
    return [variant["share"] for variant in test["variants"]]


@pytest.mark.slow
def test_a_wording_that_did_well_starts_ahead_and_claims_no_lift(desk):
    finish_tests(20)
    test = add(desk, "Bridge shut", "Why is the bridge shut?")
    assert shares(test)[2] > 0.6
    assert min(shares(test)) > 0.01
    assert test["head_start"].startswith("Variant 2 got a head start, because headlines")
    assert "20 earlier tests" in test["head_start"]
    assert {(v["lift"], v["chance_best"]) for v in test["variants"]} == {(None, None)}
    desk.sync()
    shown = [desk.pick(candidates="a0")["articles"][0]["title"] for _ in range(100)]
    assert shown.count("Why is the bridge shut?") > 50

    test = add(desk, "Why did the council close the bridge?")
    assert test["head_start"].startswith("Variant 3")
    desk.cms("DELETE", f"headline-tests/{test['id']}/variants/3")
    test = call(desk, "GET", f"headline-tests/{test['id']}")
    assert shares(test)[2] > 0.6


def test_a_site_with_few_tests_starts_level_and_loads_no_model(desk, monkeypatch):
    monkeypatch.setitem(sys.modules, "experiments.engine.headlines.text_prior", None)
    finish_tests(3)
    test = add(desk, "Why is the bridge shut?")
    assert (shares(test), test["head_start"]) == ([0.5, 0.5], "")
    assert len(HeadlineTest.objects.get(pk=test["id"]).rounds) == 2


@pytest.mark.slow
def test_a_broken_sentence_model_leaves_the_wording(desk, settings, tmp_path, caplog):
    settings.TEXT_MODEL = str(tmp_path / "absent")
    finish_tests(20)
    assert shares(add(desk, "Why is the bridge shut?"))[1] > 0.6
    assert "wording alone" in caplog.text
