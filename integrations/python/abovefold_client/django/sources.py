"""How a model's objects become articles."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Generic, TypeVar
from urllib.parse import urljoin

from django.core.exceptions import ValidationError
from django.db import InterfaceError, OperationalError, router
from django.db.models import Model, QuerySet

from abovefold_client.django.conf import setting
from abovefold_client.records import Article

M = TypeVar("M", bound=Model)

log = logging.getLogger("abovefold")
SOURCES: dict[type[Model], "Source[Any]"] = {}


class Source(ABC, Generic[M]):
    prefix: str  # an id is this and the primary key; by default the model's name and a hyphen

    def __init__(self, model: type[M]) -> None:
        self.model = model
        self.prefix = getattr(self, "prefix", f"{model._meta.model_name}-")

    @abstractmethod
    def published(self) -> QuerySet[M]:
        """The objects that readers may see, now or from their `published_at` on."""

    def title(self, item: M) -> str:
        return str(getattr(item, "title", item))

    def url(self, item: M) -> str:
        return str(item.get_absolute_url())  # type: ignore[attr-defined]

    def fields(self, item: M) -> dict[str, Any]:
        """Further fields of `Article`."""
        return {}

    def id(self, pk: object) -> str:
        return f"{self.prefix}{pk}"

    def pk(self, article_id: str) -> object:
        """None if the id is not one of this source's."""
        try:
            pk = self.model._meta.pk.to_python(article_id.removeprefix(self.prefix))
        except ValidationError:
            return None
        return pk if self.id(pk) == article_id else None

    def _article(self, item: M) -> Article:
        fields = {"title": self.title(item), "url": self.url(item), **self.fields(item)}
        if not fields["url"]:
            return Article(self.id(item.pk), status="unpublished")
        for name in ("url", "image_url"):
            if fields.get(name):
                fields[name] = urljoin(setting("SITE_URL"), fields[name])
        article = Article(self.id(item.pk), **{"status": "published", **fields})
        return replace(article, **article.body())  # lazy lists are read now

    def articles(self, pks: Collection[object]) -> dict[str, Article]:
        """As the database has them now. Of one that is not published, only the id is told."""
        found = {self.id(pk): Article(self.id(pk), status="unpublished") for pk in pks}
        # A replica may be behind.
        for item in self.published().using(router.db_for_write(self.model)).filter(pk__in=pks):
            try:
                found[self.id(item.pk)] = self._article(item)
            except (InterfaceError, OperationalError):
                raise
            except Exception:  # one object must not hold up the rest
                log.exception("%s could not be described for Abovefold", self.id(item.pk))
                found.pop(self.id(item.pk), None)
        return found


def source_of(item: object) -> "Source[Any] | None":
    kind = getattr(item, "specific_class", None) or type(item)  # Wagtail lists plain pages
    return next((SOURCES[base] for base in kind.__mro__ if base in SOURCES), None)
