"""Variants for a page that puts them into its cards itself, picked or not.

They have a token of their own, so the page reports a variant only where the reader saw it.
"""

from collections.abc import Iterable
from typing import TypedDict

from experiments.core.served import Reason, Shown, rounded
from experiments.serving.assignment import variant_for
from experiments.serving.reader_history import ReaderHistory
from experiments.serving.snapshot import SiteSnapshot
from newsroom import limits


class TestedArticle(TypedDict):
    id: str
    url: str
    original_title: str
    tested: list[str]  # what any of its variants changes: title, image
    variant: str
    title: str  # empty, like the image, where the card's own stays
    image_url: str


class PageTests(TypedDict):
    token: str
    ref: str
    articles: list[TestedArticle]


def draw_variants(
    site: SiteSnapshot, cards: Iterable[str], reader: int, history: ReaderHistory | None, now: float
) -> tuple[list[TestedArticle], list[Shown]]:
    live = site.state.variants
    articles: list[TestedArticle] = []
    shown: list[Shown] = []
    for card in site.config.catalogue.candidates([*{card: 0 for card in cards if card in live}]):
        if card.absence or (card.story.published or 0) > now or len(shown) == limits.POSITIONS:
            continue
        variant, share = variant_for(variants := live[card.id], reader, history)
        changes = {"title": any(v.title for v in variants)}
        changes["image"] = any(v.image_url for v in variants)
        articles.append(
            {
                "id": card.id,
                "url": card.url,
                "original_title": card.title,
                "tested": [part for part, changed in changes.items() if changed],
                "variant": str(variant.id),
                "title": variant.title,
                "image_url": variant.image_url,
            }
        )
        shown.append(Shown(card.id, 1.0, Reason.TESTED, variant.id, rounded(share)))
    return articles, shown
