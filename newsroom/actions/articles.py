"""Creating and updating articles, one or many."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone

from newsroom import limits
from newsroom.actions.base import SYSTEM, Actor, changing
from newsroom.actions.withdrawals import withdraw_id
from newsroom.models import Article, SectionMove, Site, Topic
from newsroom.validators import validate_http_url, validate_id, validate_moment

LENGTHS = {
    "id": limits.ID_LENGTH,
    "title": limits.TITLE_LENGTH,
    "url": limits.URL_LENGTH,
    "section": limits.LABEL_LENGTH,
    "topic": limits.LABEL_LENGTH,
    "text": limits.TEXT_LENGTH,
    "image_url": limits.URL_LENGTH,
}
CHECKS: dict[str, Callable[[Any], None]] = {
    "id": validate_id,
    "url": validate_http_url,
    "image_url": validate_http_url,
    "published_at": validate_moment,
}
STORED = ["title", "url", "published_at", "section", "topic", "text", "image_url"]
DERIVED = ["folded_title", "folded_section", "placeholder", "revision"]


@dataclass
class Upserted:
    created: int = 0
    updated: int = 0
    refused: dict[int, dict[str, str]] = field(default_factory=dict)  # row index, field, why


def _faults(row: Mapping[str, Any], new: bool, required: Sequence[str]) -> dict[str, str]:
    faults = {}
    for name in required:
        if (new or name in row) and not row.get(name):
            faults[name] = "This field is required."
    for name, value in row.items():
        if name in LENGTHS and len(value) > LENGTHS[name]:
            faults[name] = f"Longer than {LENGTHS[name]:,} characters."
        elif name in LENGTHS and "\0" in value:
            faults[name] = "Null characters are not allowed."
        elif value and name in CHECKS:
            try:
                CHECKS[name](value)
            except ValidationError as error:
                faults[name] = error.messages[0]
    return faults


def _topic_ids(site: Site, names: set[str]) -> dict[str, int]:
    topics = Topic.objects.filter(site=site, name__in=names).values_list("name", "pk")
    if new := names - dict(topics).keys():
        Topic.objects.bulk_create(Topic(site=site, name=name) for name in sorted(new))
        topics = topics.all()
    return dict(topics)


def _withdraw_by_address(site: Site, urls: Mapping[str, str]) -> None:
    """An address that was withdrawn unseen takes down the article that turns out to have it."""
    placeholders = site.articles.filter(placeholder=True, cms_id__in=urls.values())
    withdrawn = set(placeholders.values_list("cms_id", flat=True))
    for cms_id, url in urls.items():
        if url in withdrawn:
            withdraw_id(SYSTEM, site, cms_id)


def upsert_articles(
    actor: Actor,
    site: Site,
    rows: Sequence[Mapping[str, Any]],
    undated_is_new: bool = True,
    required: Sequence[str] = ("id", "title"),
) -> Upserted:
    """Store up to about a thousand rows: `id`, texts, and an aware `published_at`.

    A field that is absent or None keeps its stored value, so an embargo is never lifted by
    omission; a withdrawal is never lifted here at all.
    """
    result, now = Upserted(), timezone.now()
    given = [{name: value for name, value in row.items() if value is not None} for row in rows]
    with changing(actor, site):
        ids = {row["id"] for row in given if "\0" not in row.get("id", "\0")}
        # A placeholder counts as absent. The new article takes its row, and so its withdrawal.
        described = Article.objects.filter(site=site, cms_id__in=ids, placeholder=False)
        stored = {article.cms_id: article for article in described}
        sections = {article: article.section for article in stored.values() if article.section}
        changed: dict[str, Article] = {}
        accepted = []
        for index, row in enumerate(given):
            if faults := _faults(row, row.get("id") not in stored, required):
                result.refused[index] = faults
                continue
            if (cms_id := row.pop("id")) in stored:
                result.updated += 1
            else:
                changed[cms_id] = stored[cms_id] = Article(
                    site_id=site.pk, cms_id=cms_id, published_at=now if undated_is_new else None
                )
                result.created += 1
            accepted.append((stored[cms_id], row))
        topics = _topic_ids(site, {row["topic"] for _, row in accepted if row.get("topic")})
        moved = {
            article.cms_id: row["url"]
            for article, row in accepted
            if row.get("url", article.url) != article.url
        }
        for article, row in accepted:
            if "topic" in row:
                row["topic_id"] = topics.get(row.pop("topic"))
            for name, value in row.items():
                if getattr(article, name) != value:
                    setattr(article, name, value)
                    changed[article.cms_id] = article
        for article in changed.values():
            article.revision = site.revision
        Article.objects.bulk_create(
            changed.values(),
            update_conflicts=True,
            unique_fields=["site", "cms_id"],
            update_fields=[*STORED, *DERIVED],
        )
        SectionMove.objects.bulk_create(
            SectionMove(article=article, time=int(now.timestamp()), left=section)
            for article, section in sections.items()
            if article.section.lower() != section.lower()
        )
        _withdraw_by_address(site, moved)
    return result


def put_article(
    actor: Actor, site: Site, row: Mapping[str, Any], undated_is_new: bool = True
) -> tuple[Article, bool]:
    """The stored article, and whether it is new."""
    result = upsert_articles(actor, site, [row], undated_is_new)
    if result.refused:
        raise ValidationError(dict(result.refused[0]))
    return Article.objects.get(site=site, cms_id=row["id"]), bool(result.created)
