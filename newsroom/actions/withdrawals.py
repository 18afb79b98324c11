from django.utils import timezone

from newsroom.actions.base import Actor, changing, record
from newsroom.models import Article


def withdraw(actor: Actor, article: Article) -> None:
    with changing(actor, article.site):
        now = timezone.now()
        if Article.objects.filter(pk=article.pk, withdrawn_at=None).update(withdrawn_at=now):
            article.withdrawn_at = now
            record(actor, article.site, "withdraw", f"Withdrew “{article}”", article=article.pk)


def restore(actor: Actor, article: Article) -> None:
    with changing(actor, article.site):
        article.withdrawn_at = None
        if (
            Article.objects.filter(pk=article.pk)
            .exclude(withdrawn_at=None)
            .update(withdrawn_at=None)
        ):
            record(actor, article.site, "restore", f"Restored “{article}”", article=article.pk)
