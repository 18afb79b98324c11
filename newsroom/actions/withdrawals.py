"""Taking an id out of every slot, whether or not the catalogue has it."""

from django.core.exceptions import ValidationError
from django.utils import timezone

from newsroom.actions.base import Actor, changing, record
from newsroom.actions.effects import stating_effects
from newsroom.addresses import address_digest
from newsroom.models import Article, Pin, Site


def withdraw(actor: Actor, article: Article) -> None:
    with changing(actor, article.site):
        now, row = timezone.now(), Article.objects.filter(pk=article.pk, withdrawn_at=None)
        if row.update(withdrawn_at=now, revision=article.site.revision):
            article.withdrawn_at = now
            record(actor, article.site, "withdraw", f"Withdrew “{article}”", article=article.pk)


def withdraw_id(actor: Actor, site: Site, cms_id: str) -> None:
    """An id that the catalogue lacks gets a placeholder, which holds the withdrawal.

    If that id is an address, the articles at that address go too, however they spell it.
    """
    with changing(actor, site):
        if not (article := site.articles.filter(cms_id=cms_id).first()):
            article = Article(site=site, cms_id=cms_id, title=cms_id, placeholder=True)
            try:
                Article._meta.get_field("cms_id").clean(cms_id, article)
            except ValidationError as error:
                raise ValidationError({"id": error.messages}) from None
            article.save()
            if digest := address_digest(cms_id):
                for found in site.articles.filter(url_digest=digest, placeholder=False):
                    withdraw(actor, found)
        withdraw(actor, article)


def restore(actor: Actor, article: Article) -> None:
    """A placeholder goes with its withdrawal, so that a mistyped id leaves nothing behind."""
    with changing(actor, article.site):
        article.withdrawn_at = None
        row = Article.objects.filter(pk=article.pk)
        with stating_effects(article.site, list(Pin.standing().filter(article=article))):
            withdrawn = row.exclude(withdrawn_at=None)
            restored = withdrawn.update(withdrawn_at=None, revision=article.site.revision)
        if restored:
            row.filter(placeholder=True, status="published").delete()
            detail = {"article": article.pk, "id": article.cms_id}
            record(actor, article.site, "restore", f"Restored “{article}”", **detail)
