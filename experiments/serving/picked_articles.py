"""How a picked article appears in a reply and in its token."""

from typing import NotRequired, TypedDict

from experiments.core.served import Reason, ShownFields, rounded
from experiments.engine.relevance.features import Feature
from experiments.serving.catalogue import Candidate
from experiments.serving.model_state import LiveVariant

_REASONS = [reason.name.lower() for reason in Reason]
_OF_TASTE = (
    Feature.TASTE,
    Feature.FOLLOWS_READ,
    Feature.LIKE_READ,
    Feature.READ_SECTION,
    Feature.READ_BEFORE,
)
BECAUSE = {
    feature: "for_you" if feature in _OF_TASTE else feature.name.lower() for feature in Feature
}
BECAUSE |= {Feature.FOLLOWS: "read_next", Feature.LIKE_PAGE: "related", Feature.PRIOR: "promising"}


class PickedArticle(TypedDict):
    id: str
    title: str
    url: str
    image_url: str
    section: str
    reason: NotRequired[str]
    because: NotRequired[str]
    variant: NotRequired[str]
    variant_image: NotRequired[bool]


Described = tuple[PickedArticle, ShownFields]  # many replies may share it, so it is never changed


def article_of(card: Candidate) -> PickedArticle:
    return {
        "id": card.id,
        "title": card.title,
        "url": card.url,
        "image_url": card.image_url,
        "section": card.story.section,
    }


def described(
    card: Candidate, propensity: float, reason: Reason, because: Feature | None
) -> Described:
    article = article_of(card)
    article["reason"] = _REASONS[reason]
    if because is not None:
        article["because"] = BECAUSE[because]
    return article, (card.id, rounded(propensity), reason)


def with_variant(plain: Described, variant: LiveVariant, share: float) -> Described:
    article = plain[0].copy()
    article["title"] = variant.title or article["title"]
    if variant.image_url:
        article["image_url"], article["variant_image"] = variant.image_url, True
    article["variant"] = str(variant.id)
    return article, (*plain[1], variant.id, rounded(share))
