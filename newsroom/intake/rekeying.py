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
        holders = site.articles.filter(cms_id__in=part.values())
        taken = {key: (pk, url) for key, pk, url in holders.values_list("cms_id", "pk", "url")}
        renamed, settled = [], []
        for pk, old, url in (
            site.articles.filter(pk__in=part).order_by("pk").values_list("pk", "cms_id", "url")
        ):
            holder, holders_url = taken.get(new := part[pk], (None, ""))
            if holders_url and holder != pk and not "" != page_of(url) == page_of(holders_url):
                continue
            settled.append(pk)
            if holder != pk:
                if holder:
                    _rename(renamed)
                    _absorb(site, pk, holder)
                taken[new], changed[old] = (pk, url or new), new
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


def _absorb(site: Site, pk: int, twin_pk: int) -> None:
    """Take over from a second copy of the story, or from a placeholder that held its id."""
    article, twin = (site.articles.get(pk=key) for key in (pk, twin_pk))
    for relation in Article._meta.related_objects:
        assert isinstance(relation, ManyToOneRel)
        rows = relation.related_model._base_manager.filter(**{relation.field.name: twin})
        for row in list(rows.values_list("pk", flat=True)):
            try:
                with transaction.atomic():
                    rows.filter(pk=row).update(**{relation.field.name: article})
            except IntegrityError:  # the article has its own: a feed's entry, or a running test
                if relation.related_model is not FeedEntry:
                    rows.filter(pk=row).update(
                        serving=False, status="retired", **{relation.field.name: article}
                    )
    site.articles.filter(pk=twin_pk).delete()
    # The copy under the right id is the one that was kept up to date.
    kept = article if twin.placeholder else twin
    kept.withdrawn_at = article.withdrawn_at or twin.withdrawn_at
    kept.status = twin.status if twin.unpublished else kept.status
    kept.topic_id = kept.topic_id or article.topic_id
    kept.pk, kept.cms_id = pk, article.cms_id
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
