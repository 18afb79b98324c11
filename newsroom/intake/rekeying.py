"""Giving stored articles other ids. Pins, rules, tests and withdrawals hang on the row, and stay.

Counts and what policies have learned go by id. `experiments` moves those, by the `IdChange` rows.
"""

import time
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TypeVar
from urllib.parse import urlsplit

from django.db import IntegrityError, connection, transaction
from django.db.models import ManyToOneRel
from django.utils import timezone

from newsroom import limits
from newsroom.intake.ids import ID_PARTS, id_by, is_address
from newsroom.intake.matching import page_of
from newsroom.models import Article, Feed, FeedEntry, IdChange, Site

Key = TypeVar("Key")


def _parts(mapping: Mapping[Key, str]) -> Iterator[dict[Key, str]]:
    items = iter(mapping.items())
    while part := dict(islice(items, 1000)):
        yield part


def ids_under_rule(feed: Feed) -> dict[int, str]:
    """By key, the id that the feed's rule gives each of its articles that another rule named."""
    entries = FeedEntry.objects.filter(source=feed.source)
    rows = entries.exclude(id_from__in=("", feed.id_from)).values_list("article_id", *ID_PARTS)
    ids = {pk: id_by(feed.id_from, *parts) for pk, *parts in rows.order_by("article_id")}
    # Those that left the feed before entries were recorded have their guid or link for an id.
    recent = entries.order_by("-pk").values_list("article__url", flat=True)[:200]
    hosts = {urlsplit(url).netloc for url in recent}
    unlisted = feed.site.articles.filter(entries=None, placeholder=False, cms_id__contains=":")
    for pk, cms_id, url, title in unlisted.values_list("pk", "cms_id", "url", "title").iterator():
        if is_address(cms_id) and urlsplit(url).netloc in hosts:
            ids[pk] = id_by(feed.id_from, cms_id, url, title)
    return ids


def rekey(site: Site, wanted: Mapping[int, str], rule: str) -> dict[str, str]:
    """Inside `changing`. Returns the new id for each old one that changed.

    An article keeps its id if the wanted one is another story's.
    """
    changed: dict[str, str] = {}
    for part in _parts(wanted):
        part = {pk: key for pk, key in part.items() if _is_valid(key)}
        taken = dict(site.articles.filter(cms_id__in=part.values()).values_list("cms_id", "pk"))
        renamed: list[tuple[str, int, int]] = []
        settled = []
        for pk, old in site.articles.filter(pk__in=part).order_by("pk").values_list("pk", "cms_id"):
            if (holder := taken.get(new := part[pk])) not in (None, pk):
                _rename(renamed)
                pair = site.articles.in_bulk([pk, holder])
                if len(pair) < 2 or not _is_twin(pair[pk], pair[holder]):
                    continue
                _absorb(pair[pk], pair[holder])
            settled.append(pk)
            if holder != pk:
                taken.pop(old, None)
                taken[new], changed[old] = pk, new
                renamed.append((new, site.revision, pk))
        _rename(renamed)
        FeedEntry.objects.filter(article__in=settled).update(id_from=rule)
    if changed:
        _announce(site, changed)
    return changed


def _is_valid(cms_id: str) -> bool:
    return 0 < len(cms_id) <= limits.ID_LENGTH and cms_id.isprintable()


def _rename(rows: list[tuple[str, int, int]]) -> None:
    with connection.cursor() as cursor:  # `bulk_update` takes ten times as long
        table = Article._meta.db_table
        cursor.executemany(f"UPDATE {table} SET cms_id = %s, revision = %s WHERE id = %s", rows)
    rows.clear()


def _is_twin(article: Article, holder: Article) -> bool:
    """A second copy of the story, or a placeholder that held its id."""
    if holder.placeholder:
        return True
    if holder.url and not "" != page_of(holder.url) == page_of(article.url):
        return False
    # One page may have held several stories, which a feed then listed at different times.
    from_elsewhere = article.entries.exists() and not holder.entries.exists()
    return from_elsewhere or article.published_at == holder.published_at


def _absorb(article: Article, twin: Article) -> None:
    for relation in Article._meta.related_objects:
        assert isinstance(relation, ManyToOneRel)
        rows = relation.related_model._base_manager.filter(**{relation.field.name: twin})
        for row in list(rows.values_list("pk", flat=True)):
            try:
                with transaction.atomic():
                    rows.filter(pk=row).update(**{relation.field.name: article})
            except IntegrityError:  # the article has its own: a feed's entry, or a running test
                if relation.related_model is not FeedEntry:
                    retired = {"serving": False, "status": "retired", "ended_at": timezone.now()}
                    rows.filter(pk=row).update(article=article, **retired)
    Article.objects.filter(pk=twin.pk).delete()
    # The copy under the right id is the one that was kept up to date.
    kept = article if twin.placeholder else twin
    kept.withdrawn_at = article.withdrawn_at or twin.withdrawn_at
    kept.status = twin.status if twin.unpublished else kept.status
    kept.topic_id = kept.topic_id or article.topic_id
    kept.pk, kept.cms_id = article.pk, article.cms_id
    kept.save()


def _announce(site: Site, changed: dict[str, str]) -> None:
    """Earlier changes are carried forward, so that no id leads to one that leads on."""
    now = int(time.time())
    for part in _parts(changed):
        earlier = site.id_changes.filter(new__in=part)
        pairs = {old: part[new] for old, new in earlier.values_list("old", "new")} | part
        earlier.delete()
        IdChange.objects.bulk_create(
            IdChange(site=site, old=old, new=new, time=now, due=now) for old, new in pairs.items()
        )
        site.id_changes.filter(old__in=part.values()).delete()
