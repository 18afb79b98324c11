from functools import lru_cache
from typing import Any, NamedTuple

from experiments.api.public.calls import Call, RequestRefused, check_id, decode, malformed
from experiments.core import counters
from experiments.core.served import Device
from experiments.serving.page import pick_page
from newsroom import limits

_DEVICES = {device.name.lower(): device.value for device in Device}
_CACHED_LENGTH = 8192


class Query(NamedTuple):
    key: str
    slots: tuple[tuple[str, tuple[str, ...] | None], ...]  # names, and any offered ids
    device: int | None
    fault: tuple[str, str] | None = None  # told only to a caller with a key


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


def parse(query: str) -> Query:
    pairs = [(name, value) for name, _, value in (part.partition("=") for part in query.split("&"))]
    values = dict(pairs)
    key = values.get("key", "")
    try:
        if "device" in values and values["device"] not in _DEVICES:
            raise malformed("device", f"Choose one of: {', '.join(_DEVICES)}.")
        return Query(key, _slots(pairs), _DEVICES.get(values.get("device", "")))
    except RequestRefused as refusal:
        ((field, (message,)),) = refusal.body.items()
        return Query(key, (), None, (field, message))


_parse_cached = lru_cache(512)(parse)


def answer(call: Call) -> tuple[int, Any]:
    text = call.environ.get("QUERY_STRING", "")
    reader_id = ""
    if "reader=" in text:  # the rest is the same for all of a page's readers, so it caches
        head, _, tail = f"&{text}".partition("&reader=")
        reader_id, _, tail = tail.partition("&")
        text = f"{head}&{tail}"
    query = _parse_cached(text) if len(text) < _CACHED_LENGTH else parse(text)
    call.admit(query.key)
    if query.fault:
        raise malformed(*query.fault)

    site, now = call.site, call.now
    pools, missing = [], []
    for name, offered in query.slots:
        if slot := site.edition.slots.get(name):
            pools.append(site.pool(slot, offered, now))
        else:
            missing.append(name)
            counters.add_free_text(site.id, "unknown_slot", name)
    if not pools:
        raise RequestRefused(404, "unknown_slot", "slot", f"There is no slot {missing[0]!r}.")
    if call.crawler:
        counters.add(site.id, "crawler")
    device = call.device if query.device is None else query.device
    reader = call.reader(reader_id) if reader_id else 0
    reply: dict[str, Any] = {
        "slots": pick_page(site, call.snapshot.memory, pools, reader, device, now, call.crawler)
    }
    if missing:
        reply["unknown_slots"] = missing
    if site.edition.observe_only:
        reply["observe"] = True
    return 200, reply
