"""Headline tests on a `Paper`."""

from experiments.headlines.actions import add_variants
from experiments.models import Variant, VariantRound
from newsroom.actions.base import OPERATOR
from newsroom.models import Article

NEW = "New <words>"


def run_test(paper, article="a5", show=1, **variant):
    """A running test in which every reader gets one arm."""
    test = add_variants(OPERATOR, Article.objects.get(cms_id=article), [variant or {"title": NEW}])
    Variant.objects.filter(test=test).update(share=0)
    Variant.objects.filter(test=test, number=show).update(share=1)
    paper.node.sync()


def credited(paper):
    paper.node.sync()
    rows = VariantRound.objects.values_list("variant__number", "views", "clicks")
    return {number: (views, clicks) for number, views, clicks in rows}
