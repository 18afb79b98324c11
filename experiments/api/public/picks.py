"""GET /picks."""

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


class PicksQuery(NamedTuple):
    slots: tuple[tuple[str, tuple[str, ...] | None], ...]  # names, and any offered ids
    device: int | None


def _ids(value: str, field: str) -> tuple[str, ...]:
    # With a literal comma in the list, an encoded one is part of an id.
    parts = value.split(",") if "," in value else None
    if value.count("," if parts else "%2C") > limits.CANDIDATES:
        raise malformed(field, f"At most {limits.CANDIDATES} candidates.")
    ids = [decode(part, field) for part in parts] if parts else decode(value, field).split(",")
    unique = tuple(dict.fromkeys(check_id(x, field) for x in map(str.strip, ids) if x))
    if len(unique) > limits.CANDIDATES:
        raise malformed(field, f"At most {limits.CANDIDATES} candidates.")
    return unique


def _slots(pairs: list[tuple[str, str]]) -> tuple[tuple[str, tuple[str, ...] | None], ...]:
    names = list(dict.fromkeys(decode(value, "slot") for name, value in pairs if name == "slot"))
    if not 1 <= len(names) <= limits.SLOTS_PER_CALL:
        raise malformed("slot", f"Name 1 to {limits.SLOTS_PER_CALL} slots.")
    if not all(0 < len(name) <= limits.SLOT_NAME_LENGTH for name in names):
        raise malformed("slot", f"A name has 1 to {limits.SLOT_NAME_LENGTH} characters.")
    lists = {name: value for name, value in pairs if name.partition(".")[0] == "candidates"}
    shared = _ids(lists.pop("candidates"), "candidates") if "candidates" in lists else None
    offered = dict.fromkeys(names, shared)
    for field, value in lists.items():
        name = decode(field.partition(".")[2], "candidates")
        if name not in offered:
            raise malformed("candidates", f"They are for {name[:80]!r}, which no `slot` names.")
        offered[name] = _ids(value, f"candidates.{name}")
    return tuple(offered.items())


def parse(text: str) -> PicksQuery:
    pairs = query.pairs(text)
    device = dict(pairs).get("device")
    if device is not None and device not in _DEVICES:
        raise malformed("device", f"Choose one of: {', '.join(_DEVICES)}.")
    return PicksQuery(_slots(pairs), _DEVICES.get(device or ""))


_parse_cached = lru_cache(512)(parse)


def _count(caller: Caller, pools: list[Pool]) -> None:
    site = caller.site.id
    if caller.crawler:
        counters.add(site, "crawler")
        return
    for pool in pools:
        counters.add(site, "pick", pool.slot.name)
        if candidate_sets.is_due(pool.slot.id, pool.digest):
            # A slot's own pool is nobody's invention.
            client = caller.client_hash() if pool.offered else 0
            entry = (pool.slot.id, pool.digest, pool.ids, pool.offered, int(caller.now), client)
            candidate_sets.add(
                CandidatesEntry(*entry), bool(client) and not caller.may_carry_everybody()
            )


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
                "Use `candidates.NAME` for one of several slots.",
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
        slots, device = _parse_cached(text) if len(text) < _CACHED_LENGTH else parse(text)
        pools, missing = [], []
        for name, offered in slots:
            if slot := site.config.slots.get(name):
                pools.append(site.pool(slot, offered, now))
            else:
                missing.append(name)
                counters.add_free_text(site.id, "unknown_slot", name)
        if not pools:
            raise RequestRefused(404, "unknown_slot", "slot", f"There is no slot {missing[0]!r}.")
        device = caller.device if device is None else device
        who = caller.reader(reader, signature)
        reply: dict[str, object] = {
            "slots": pick_page(site, caller.histories, pools, who, device, now, caller.crawler)
        }
        _count(caller, pools)
        if missing:
            reply["unknown_slots"] = missing
        if caller.reader_ignored:
            reply["reader_ignored"] = caller.reader_ignored
        if site.config.observe_only:
            reply["observe"] = True
        return self.reply(reply)
