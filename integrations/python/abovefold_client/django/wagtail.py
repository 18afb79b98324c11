"""Wagtail's pages as articles."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from django.db.models import Q, QuerySet
from django.db.models.signals import post_delete, post_save
from wagtail.models import PageViewRestriction
from wagtail.signals import page_slug_changed, post_page_move

from abovefold_client.django.signals import after_commit
from abovefold_client.django.sources import Source

Page = PageViewRestriction._meta.get_field("page").related_model  # a site may have its own


def _below(pages: QuerySet[Any]) -> Q:
    """These pages, their aliases, which share their privacy, and all that lies under them."""
    found = Q(pk__in=[])
    while paths := dict(pages.values_list("pk", "path")):
        found |= Q(*(("path__startswith", path) for path in paths.values()), _connector=Q.OR)
        pages = Page.objects.filter(alias_of__in=paths)
    return found


class PageSource(Source[Any]):
    """A page is published while it is live, has an address, and no privacy setting covers it."""

    def __init__(self, model: type[Any]) -> None:
        super().__init__(model)
        for signal in (post_save, post_delete):
            signal.connect(self._restricted, PageViewRestriction)
        for moved in (page_slug_changed, post_page_move):
            moved.connect(self._moved)

    def _restricted(self, instance: Any, **_: Any) -> None:
        after_commit(self, self._under(instance.page_id))

    def _moved(self, instance: Any, **_: Any) -> None:
        after_commit(self, self._under(instance.pk))

    def _under(self, page: int) -> Iterator[object]:
        pages = self.model.objects.live().filter(_below(Page.objects.filter(pk=page)))
        yield from pages.values_list("pk", flat=True)

    def published(self) -> QuerySet[Any]:
        private = Page.objects.filter(pk__in=PageViewRestriction.objects.values("page"))
        pages: QuerySet[Any] = self.model.objects.live().exclude(_below(private))
        return pages

    def url(self, item: Any) -> str:
        return item.full_url or ""

    def fields(self, item: Any) -> dict[str, Any]:
        parent = item.get_parent()
        return {
            "published_at": item.first_published_at,
            "teaser": getattr(item, "search_description", None),
            "sections": [] if parent.is_site_root() or parent.is_root() else [parent.title],
        }

    def picture(self, page: Any, image: Any) -> dict[str, str]:
        """The fields for a Wagtail image, or for none."""
        sizes = ("width-400", "width-800", "width-1200")
        renditions = image.get_renditions(*sizes).values() if image else ()
        urls = {one.width: urljoin(page.full_url, one.url) for one in renditions}
        return {
            "image_url": urls[max(urls)] if urls else "",
            "image_srcset": ", ".join(f"{url} {width}w" for width, url in sorted(urls.items())),
        }
