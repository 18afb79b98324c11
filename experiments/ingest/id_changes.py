"""Moving counts and reading history to articles' new ids, a little at a time.

Pages that were open during the change go on reporting the old id, so each change is applied
again, less and less often, until their tokens have expired. Raw picks keep the ids they had.
"""

from typing import Any

from django.db.models import F, Max, OuterRef, QuerySet, Subquery

from experiments.core.bulk import Sums, chunks, exclusive, let_others_write, upsert
from experiments.core.count_batch import announce_history
from experiments.core.periods import DAY
from experiments.core.pick_state import MEASURES
from experiments.models import Conversion, Reading
from experiments.models.rollups import Counts
from newsroom import limits
from newsroom.models import Article, IdChange, Site

ROWS_AT_ONCE = 5000
# For late conversions, and for a node that starts from an old checkpoint.
KEEP_SECONDS = 2 * limits.CONVERSION_DAYS * DAY


def follow_id_changes(now: int) -> None:
    IdChange.objects.filter(due__lte=now, time__lt=now - KEEP_SECONDS, due__gt=F("time")).delete()
    for site in Site.objects.filter(id_changes__due__lte=now).distinct():
        due = site.id_changes.filter(due__lte=now)
        due = due.filter(pk__lte=due.aggregate(last=Max("pk"))["last"] or 0)
        # An id that another article has taken since is that article's.
        due.filter(
            old__in=Article.objects.filter(site=site, placeholder=False).values("cms_id")
        ).delete()
        for slot in site.slots.values_list("pk", flat=True):
            for model in Counts.__subclasses__():
                if any(field.name == "article" for field in model._meta.fields):
                    _move(model._default_manager.filter(slot_id=slot), "time", due)
        credited = Conversion.objects.filter(site_id=site.pk, article__in=due.values("old"))
        new = due.filter(old=OuterRef("article")).values("new")[:1]
        with exclusive():
            credited.update(article=Subquery(new))
        if _move(Reading.objects.filter(site_id=site.pk), "reader", due):
            announce_history(site.pk)
        for made in set(due.values_list("time", flat=True)):
            age = now - made
            wait = max(3 * age, 20) if age <= limits.TOKEN_SECONDS else KEEP_SECONDS
            due.filter(time=made).update(due=now + wait)


def _move(rows: QuerySet[Any], along: str, changes: QuerySet[IdChange]) -> bool:
    """Walk an indexed column, so that no transaction holds up the drain or an editor.

    Says whether any row moved.
    """
    rest = rows = rows.filter(article__in=changes.values("old"))
    while edge := list(rest.order_by(along).values_list(along, flat=True)[ROWS_AT_ONCE:][:1]):
        _merge(rest.filter(**{f"{along}__lte": edge[0]}), changes)
        rest = rows.filter(**{f"{along}__gt": edge[0]})
        let_others_write()
    if not rest.exists():
        return rest is not rows
    _merge(rest, changes)
    return True


def _merge(rows: QuerySet[Any], changes: QuerySet[IdChange]) -> None:
    """Add each row to the one under its new id."""
    keys = [field.attname for field in rows.model._meta.pk_fields]
    at, counts, moved = keys.index("article"), rows.model is not Reading, Sums()
    with exclusive():
        found = list(rows.values_list(*keys, *(MEASURES if counts else ["time"])))
        new: dict[str, str] = {}
        for ids in chunks({row[at] for row in found}):
            new.update(changes.filter(old__in=ids).values_list("old", "new"))
        for row in found:
            key = (*row[:at], new.get(row[at], row[at]), *row[at + 1 : len(keys)])
            if counts:
                moved.add(key, row[len(keys) :])
            else:
                moved[key] = [max(row[-1], *moved.get(key, [0]))]
        rows.delete()
        merging = {"add": MEASURES} if counts else {"greatest": ("time",)}
        upsert(rows.model, keys, moved.rows(), **merging)
