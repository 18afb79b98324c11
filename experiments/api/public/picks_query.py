"""Reading the query of GET /picks."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from experiments.api.public import query
from experiments.api.public.errors import malformed
from experiments.api.public.query import check_id, check_label, decode
from experiments.core.served import Device
from experiments.serving.picks import PageOptions
from experiments.serving.positions import MARKS
from newsroom import limits

_DEVICES = {device.name.lower(): device.value for device in Device}
_CACHED_LENGTH = 32768
# A list that needs no decoding, and passes every check.
_PLAIN_ID = rf"[\w./:~-]{{1,{limits.ID_LENGTH}}}+"
_PLAIN_IDS = re.compile(rf"{_PLAIN_ID}(?:,{_PLAIN_ID}){{0,{limits.CANDIDATES - 1}}}+", re.ASCII)
_OF_THE_VIEW = re.compile(r"&(page|page_url|source|region|exclude(?:\.[^=&]*)?)=([^&]*)")

Pairs = list[tuple[str, str]]
Reader = Callable[[list[str], str], tuple[str, ...]]  # of a parameter's values and name


class SlotQuery(NamedTuple):
    name: str
    candidates: tuple[str, ...] | None
    fallback: tuple[str, ...] | None  # the cards that stand until picks from the pool arrive
    links: tuple[str, ...] | None  # in place of candidates
    shapes: str
    order: str
    section: str


class PicksQuery(NamedTuple):
    slots: tuple[SlotQuery, ...]
    device: int | None
    check: bool
    options: PageOptions
    section: str


class ViewQuery(NamedTuple):
    """What differs from one page view to the next."""

    page: str
    page_url: str
    exclude: dict[str, tuple[str, ...]]  # by slot
    source: str
    region: str


def _split(value: str, field: str) -> list[str]:
    # With a literal comma in the list, an encoded one is part of an id.
    parts = value.split(",") if "," in value else None
    if value.count("," if parts else "%2C") > limits.CANDIDATES:
        raise malformed(field, f"At most {limits.CANDIDATES} candidates.")
    return [decode(part, field) for part in parts] if parts else decode(value, field).split(",")


def _ids(values: list[str], field: str) -> tuple[str, ...]:
    if len(values) == 1 and _PLAIN_IDS.fullmatch(values[0]):
        return tuple(dict.fromkeys(values[0].split(",")))
    ids = [x for value in values for x in _split(value, field)]
    longest = limits.URL_LENGTH if field.startswith("links") else limits.ID_LENGTH
    unique = tuple(dict.fromkeys(check_id(x, field, longest) for x in map(str.strip, ids) if x))
    if len(unique) > limits.CANDIDATES:
        raise malformed(field, f"At most {limits.CANDIDATES} candidates.")
    return unique


def _text(values: list[str], field: str) -> tuple[str, ...]:
    return (decode("".join(values), field),)


def _label(values: list[str], field: str) -> tuple[str, ...]:
    return (check_label(decode(values[-1], field), field),)


def _by_slot(
    pairs: Pairs, slots: list[str], readers: Mapping[str, Reader]
) -> dict[str, dict[str, tuple[str, ...]]]:
    """For each slot and parameter, the slot's own value, or else the one for all.

    A parameter that is repeated is joined.
    """
    given: dict[tuple[str, str | None], list[str]] = {}
    for field, value in pairs:
        kind, dot, slot = field.partition(".")
        if kind in readers:
            given.setdefault((kind, decode(slot, kind) if dot else None), []).append(value)
    found: dict[str, dict[str, tuple[str, ...]]] = {name: {} for name in slots}
    for (kind, name), values in given.items():
        if name is None:
            for_all = readers[kind](values, kind)
            for own in found.values():
                own.setdefault(kind, for_all)
        elif name in found:
            found[name][kind] = readers[kind](values, f"{kind}.{name}")
        else:
            raise malformed(kind, f"They are for {name[:80]!r}, which no `slot` names.")
    return found


_OF_A_SLOT: dict[str, Reader] = dict.fromkeys(["candidates", "fallback", "links"], _ids)
_OF_A_SLOT |= {"shapes": _text, "order": _text, "section": _label}


def _slots(pairs: Pairs, fewest: int) -> tuple[SlotQuery, ...]:
    names = [*{decode(value, "slot"): 0 for name, value in pairs if name == "slot"}]
    if not fewest <= len(names) <= limits.SLOTS_PER_CALL:
        raise malformed("slot", f"Name 1 to {limits.SLOTS_PER_CALL} slots.")
    for name in names:
        if not 0 < len(name) <= limits.SLOT_NAME_LENGTH:
            raise malformed("slot", f"A name has 1 to {limits.SLOT_NAME_LENGTH} characters.")
    slots = []
    for name, own in _by_slot(pairs, names, _OF_A_SLOT).items():
        offered, fallback, links = own.get("candidates"), own.get("fallback"), own.get("links")
        (shapes,), (order,) = own.get("shapes", ("",)), own.get("order", ("",))
        cards = offered if links is None else links
        if shapes and not (MARKS.fullmatch(shapes) and len(shapes) == len(cards or ())):
            raise malformed("shapes", "Give a letter, * or - for each distinct candidate.")
        if order and cards is None:
            raise malformed("order", "Give the page's cards too, as `candidates`.")
        (section,) = own.get("section", ("",))
        slots.append(SlotQuery(name, offered, fallback, links, shapes, order, section))
    return tuple(slots)


def _parse(text: str) -> PicksQuery:
    pairs = query.pairs(text)
    given = dict(pairs)
    device, cache = given.get("device"), given.get("cache", "0")
    if device is not None and device not in _DEVICES:
        raise malformed("device", f"Choose one of: {', '.join(_DEVICES)}.")
    if not (cache.isascii() and cache.isdecimal() and float(cache) <= limits.ORDER_SECONDS):
        raise malformed("cache", f"Give 1 to {limits.ORDER_SECONDS} seconds.")
    cards = _ids([v for name, v in pairs if name == "cards"], "cards") if "cards" in given else None
    options = PageOptions(cards, given.get("details") == "1", int(float(cache)))
    slots = _slots(pairs, 0 if cards else 1)
    if options.cache and any(slot.order or slot.shapes for slot in slots):
        raise malformed("cache", "It cannot go with `order` or `shapes`, which a browser sends.")
    (section,) = _label([given["section"]], "section") if "section" in given else ("",)
    check = given.get("check") == "1"
    return PicksQuery(slots, _DEVICES.get(device or ""), check, options, section)


_parse_cached = lru_cache(256)(_parse)


def parse(text: str) -> PicksQuery:
    """Without the reader's own parameters it is the same for a whole page, and cached."""
    return _parse_cached(text) if len(text) < _CACHED_LENGTH else _parse(text)


def take_view(text: str) -> tuple[Pairs, str]:
    """The page view's own parameters, and the rest, which is then the same for many pages."""
    parts = _OF_THE_VIEW.split(text)
    if len(parts) == 1:
        return [], text
    return list(zip(parts[1::3], parts[2::3], strict=True)), "".join(parts[::3])


def parse_view(pairs: Pairs, slots: list[str]) -> ViewQuery:
    page = page_url = source = region = ""
    excludes = False
    for name, value in pairs:
        if name == "page":
            page = check_id(decode(value, name).strip(), name)
        elif name == "page_url":  # a page's own address may be any length, and is then no article's
            page_url = decode(value, name).strip()[: limits.URL_LENGTH]
        elif name == "source":
            source = check_label(decode(value, name), name)
        elif name == "region":
            region = check_label(decode(value, name), name)
        else:
            excludes = True
    by_slot = _by_slot(pairs, slots, {"exclude": _ids}) if excludes else {}
    exclude = {name: own["exclude"] for name, own in by_slot.items() if own}
    return ViewQuery(page, page_url, exclude, source, region)
