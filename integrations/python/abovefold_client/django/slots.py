"""A slot's picks, joined to the site's own objects for a template."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.forms.utils import flatatt
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.module_loading import import_string

from abovefold_client.django.conf import get_client, setting
from abovefold_client.django.middleware import keep_private
from abovefold_client.django.sources import source_of
from abovefold_client.records import Pick, Picked


def _attributes(**values: object) -> str:
    return flatatt({f"data-abovefold-{name}": value for name, value in values.items()})


@dataclass
class Card:
    id: str  # empty for an object that is not an article
    object: Any  # None for a story from the slot's pool
    pick: Picked | None = None

    @property
    def attributes(self) -> str:
        return _attributes(article=self.id or None)

    @property
    def title(self) -> str:
        if self.pick and (self.object is None or self.pick.variant is not None):
            return self.pick.title
        source = source_of(self.object)
        return source.title(self.object) if source else str(self.object)

    @property
    def url(self) -> str:
        if self.pick and self.object is None:
            return self.pick.url
        source = source_of(self.object)
        return source.url(self.object) if source else getattr(self.object, "url", "")

    @property
    def image_url(self) -> str:
        """Of an image test's variant, or of a story from the pool."""
        shown = self.pick and (self.object is None or self.pick.variant_image)
        return self.pick.image_url if self.pick and shown else ""


@dataclass
class Slot:
    """Iterates over its cards, and prints as a list of links."""

    name: str
    cards: list[Card]
    pick: Pick | None  # None leaves the picks to the browser

    def __iter__(self) -> Iterator[Card]:
        return iter(self.cards)

    def __len__(self) -> int:
        return len(self.cards)

    @property
    def attributes(self) -> str:
        if not (pick := self.pick):
            return _attributes(slot=self.name)
        if pick.cached:
            return _attributes(slot=self.name, order=pick.cached)
        count = len(pick.articles) or None
        return _attributes(slot=self.name, token=pick.token, ref=pick.ref or None, picks=count)

    def __html__(self) -> str:
        return render_to_string("abovefold/slot.html", {"slot": self})

    __str__ = __html__


def reader_of(request: HttpRequest | None) -> str | None:
    if request is None or not setting("READER") or request.headers.get("Sec-GPC") == "1":
        return None
    reader = import_string(setting("READER"))(request)
    return str(reader) if reader else None


def _cards(items: Iterable[Any] | None) -> list[Card]:
    sourced = ((source_of(item), item) for item in items or ())
    return [Card(source.id(item.pk) if source else "", item) for source, item in sourced]


def _arranged(cards: list[Card], pick: Pick) -> list[Card]:
    objects = {card.id: card.object for card in cards}
    picked = {article.id: article for article in (*pick.articles, *pick.rest)}
    arranged = [Card(one, objects.get(one), picked.get(one)) for one in pick.order]
    for position, card in enumerate(cards):
        if not card.id:
            arranged.insert(position, card)
    return arranged


def fill_slots(
    request: HttpRequest | None,
    slots: Mapping[str, Iterable[Any] | None],
    cached: bool | int = False,
    page: Any = None,
    section: str = "",
) -> dict[str, Slot]:
    """Takes each slot's objects in the editors' order, or None for the slot's own pool.

    For a page that is cached, `cached` is its seconds, or True to leave the picks to the browser.
    `page` is the object that the page shows, and `section` the one whose page it is.
    """
    cards = {name: _cards(items) for name, items in slots.items()}
    if getattr(request, "is_preview", False):  # Wagtail's; an empty token counts nothing
        return {name: Slot(name, cards[name], Pick([])) for name in slots}
    if cached is True or not (client := get_client()):
        return {name: Slot(name, cards[name], None) for name in slots}
    if not cached:
        keep_private(request)
    offers = {name: [card.id for card in cards[name] if card.id] for name in slots}
    source = source_of(page)
    picks = client.picks(
        {name: None if items is None else offers[name] for name, items in slots.items()},
        reader=None if cached else reader_of(request),
        user_agent=request.headers.get("User-Agent", "") if request else "",
        details=any(items is None for items in slots.values()),
        cache=cached,
        context={"page": source.id(page.pk) if source else "", "section": str(section)},
    )
    # A cached page that got no order leaves the picks to the browser.
    return {
        name: Slot(name, _arranged(cards[name], pick), None if cached and pick.error else pick)
        for name, pick in picks.items()
    }
