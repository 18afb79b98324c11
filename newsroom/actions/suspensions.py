"""Keeping an article from readers while its address is gone."""

from django.utils import timezone

from newsroom.actions.base import SYSTEM, changing, record
from newsroom.models import Article


def suspend(article: Article, why: str = "its address is gone") -> bool:
    """Whether it took effect: not if the article has been changed since it was read."""
    with changing(SYSTEM, article.site):
        now = timezone.now()
        row = Article.objects.filter(pk=article.pk, revision=article.revision, suspended_at=None)
        if done := row.update(suspended_at=now, checked_at=now, revision=article.site.revision):
            article.suspended_at, article.revision = now, article.site.revision
            summary = f"Suspended “{article}”: {why}"
            record(SYSTEM, article.site, "suspend", summary, article=article.pk)
    return bool(done)


def release(article: Article, why: str = "its address works again") -> bool:
    """Whether it was suspended. Its status and any withdrawal stay as they are."""
    with changing(SYSTEM, article.site):
        now, row = timezone.now(), Article.objects.filter(pk=article.pk).exclude(suspended_at=None)
        if done := row.update(suspended_at=None, checked_at=now, revision=article.site.revision):
            article.suspended_at, article.revision = None, article.site.revision
            summary = f"Ended the suspension of “{article}”: {why}"
            record(SYSTEM, article.site, "release", summary, article=article.pk)
    return bool(done)
