"""GET /picks."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.request import Request

from experiments.api.public import query
from experiments.api.public.access import Caller
from experiments.api.public.base import KEY, PUBLIC, READER, REFUSALS, PublicView
from experiments.api.public.errors import RequestRefused, malformed
from experiments.api.public.query import check_id, decode
from experiments.api.public.serializers import (
    PicksSerializer,
)
from experiments.core import candidate_sets, counters
from experiments.core.served import Device
from experiments.core.spool_entries import CandidatesEntry
from experiments.serving.picks import pick_page
from experiments.serving.pools import Pool
from newsroom import limits

_DEVICES = {device.name.lower(): device.value for device in Device}
_CACHED_LENGTH = 8192


class SlotQuery(NamedTuple):
    name: str
    candidates: tuple[str, ...] | None
    fallback: tuple[str, ...] | None  # the cards that stand until picks from the pool arrive


class PicksQuery(NamedTuple):
    slots: tuple[SlotQuery, ...]
    device: int | None
    check: bool


def _split(value: str, field: str) -> list[str]:
    # With a literal comma in the list, an encoded one is part of an id.
    parts = value.split(",") if "," in value else None
    if value.count("," if parts else "%2C") > limits.CANDIDATES:
        raise malformed(field, f"At most {limits.CANDIDATES} candidates.")
    return [decode(part, field) for part in parts] if parts else decode(value, field).split(",")


def _ids(values: list[str], field: str) -> tuple[str, ...]:
    ids = [x for value in values for x in _split(value, field)]
    unique = tuple(dict.fromkeys(check_id(x, field) for x in map(str.strip, ids) if x))
    if len(unique) > limits.CANDIDATES:
        raise malformed(field, f"At most {limits.CANDIDATES} candidates.")
    return unique


def _lists(
    pairs: list[tuple[str, str]], parameter: str, slots: list[str]
) -> dict[str, tuple[str, ...]]:
    """By slot: its own list, or else the one for all. A parameter that is repeated is joined."""
    given: dict[str | None, list[str]] = defaultdict(list)
    for field, value in pairs:
        kind, dot, slot = field.partition(".")
        if kind == parameter:
            given[decode(slot, parameter) if dot else None].append(value)
    lists = dict.fromkeys(slots, _ids(given[None], parameter)) if None in given else {}
    for name, values in given.items():
        if name in slots:
            lists[name] = _ids(values, f"{parameter}.{name}")
        elif name is not None:
            raise malformed(parameter, f"They are for {name[:80]!r}, which no `slot` names.")
    return lists


def _slots(pairs: list[tuple[str, str]]) -> tuple[SlotQuery, ...]:
    names = list(dict.fromkeys(decode(value, "slot") for name, value in pairs if name == "slot"))
    if not 1 <= len(names) <= limits.SLOTS_PER_CALL:
        raise malformed("slot", f"Name 1 to {limits.SLOTS_PER_CALL} slots.")
    if not all(0 < len(name) <= limits.SLOT_NAME_LENGTH for name in names):
        raise malformed("slot", f"A name has 1 to {limits.SLOT_NAME_LENGTH} characters.")
    offered, fallbacks = _lists(pairs, "candidates", names), _lists(pairs, "fallback", names)
    return tuple(SlotQuery(name, offered.get(name), fallbacks.get(name)) for name in names)


def parse(text: str) -> PicksQuery:
    pairs = query.pairs(text)
    device = dict(pairs).get("device")
    if device is not None and device not in _DEVICES:
        raise malformed("device", f"Choose one of: {', '.join(_DEVICES)}.")
    return PicksQuery(_slots(pairs), _DEVICES.get(device or ""), ("check", "1") in pairs)


_parse_cached = lru_cache(512)(parse)


def _count(caller: Caller, pools: list[Pool], templates: list[Pool]) -> None:
    site = caller.site.id
    if caller.crawler:
        counters.add(site, "crawler")
        return
    for pool in pools:
        counters.add(site, "pick", pool.slot.name)
        if candidate_sets.is_due(pool.slot.id, pool.digest):
            # A slot's own pool is nobody's invention.
            client = caller.client_hash() if pool.offered else 0
            offered = pool.offered and pool not in templates
            cards = None if offered and pool.cards == tuple(pool.ids) else pool.cards
            entry = CandidatesEntry(
                pool.slot.id, pool.digest, pool.ids, offered, int(caller.now), client, cards
            )
            candidate_sets.add(entry, bool(client) and not caller.may_carry_everybody())


class PicksView(PublicView):
    method = "GET"

    @extend_schema(
        operation_id="picks",
        parameters=[
            KEY,
            OpenApiParameter("slot", str, required=True, many=True, explode=True, style="form"),
            OpenApiParameter(
                "candidates",
                str,
                description="Ids in the editors' order, joined by commas. "
                "Use `candidates.NAME` for one of several slots. Repeats are joined in order.",
            ),
            OpenApiParameter(
                "fallback",
                str,
                description="For a slot without candidates, the ids that it shows until picks "
                "arrive, in the same form. They are its candidates while the site is observed.",
            ),
            OpenApiParameter(
                "check", int, enum=[1], description="Only asks for `withdrawn`: it is no page view."
            ),
            *READER,
            OpenApiParameter("device", str, enum=[device.name.lower() for device in Device]),
        ],
        responses={200: PicksSerializer, 404: OpenApiResponse(dict, "No such slot."), **REFUSALS},
        **PUBLIC,
    )
    def get(self, request: Request) -> HttpResponse:
        """Which stories to show in each of a page's slots."""
        caller = self.caller
        site, now = caller.site, caller.now
        # The rest of the query is the same for all of a page's readers, so it caches.
        reader, text = query.take(caller.environ.get("QUERY_STRING", ""), "reader")
        signature, text = query.take(text, "signature") if "&signature=" in text else ("", text)
        slots, device, check = _parse_cached(text) if len(text) < _CACHED_LENGTH else parse(text)
        pools, templates, missing = [], [], []
        for name, offered, fallback in slots:
            if not (slot := site.config.slots.get(name)):
                missing.append(name)
                counters.add_free_text(site.id, "unknown_slot", name)
            elif offered is None and fallback is not None:
                templates.append(site.pool(slot, fallback, now))
                observing = site.config.observe_only
                pools.append(templates[-1] if observing else site.pool(slot, None, now))
            else:
                pools.append(site.pool(slot, offered, now))
        if not pools:
            raise RequestRefused(404, "unknown_slot", "slot", f"There is no slot {missing[0]!r}.")
        device = caller.device if device is None else device
        who = caller.reader(reader, signature)
        picks = pick_page(site, caller.histories, pools, who, device, now, caller.crawler or check)
        for pool in templates:
            picks[pool.slot.name]["withdrawn"] = pool.hidden
        reply: dict[str, object] = {"slots": picks}
        if not check:
            _count(caller, pools, templates)
        if missing:
            reply["unknown_slots"] = missing
        if caller.reader_ignored:
            reply["reader_ignored"] = caller.reader_ignored
        if site.config.observe_only:
            reply["observe"] = True
        return self.reply(reply)
