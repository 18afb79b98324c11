"""The variants that picks carry."""

from collections import defaultdict

from django.db.models import QuerySet

from experiments.models import HeadlineTest, Variant
from experiments.serving.model_state import LiveVariant


def served_variants(site: int) -> QuerySet[Variant]:
    """Of the tests being served. A correction ends them here, whichever way it came in."""
    tests = HeadlineTest.of_site(site).filter(HeadlineTest.UNCORRECTED, serving=True)
    return Variant.objects.filter(test__in=tests, removed=False)


def live_variants(site: int) -> dict[str, tuple[LiveVariant, ...]]:
    """By the article's id."""
    rows = served_variants(site).values_list(
        "test__article__cms_id", "test__kept_id", "pk", "title", "image_url", "share"
    )
    variants = defaultdict(list)
    for article, kept, pk, title, image_url, share in rows:
        if kept in (None, pk):  # once it is over, even readers who knew another get the kept one
            variants[article].append(LiveVariant(pk, title, image_url, share))
    return {article: tuple(found) for article, found in variants.items()}
