import zlib
from hashlib import blake2b
from typing import Any

import orjson

from experiments.api.public.calls import Call, RequestRefused, malformed, parameters
from experiments.core import counters, spool
from experiments.core.served import SHOWN
from experiments.serving import tokens
from experiments.serving.tokens import BadToken, Token
from newsroom import limits

TYPES = ("view", "click", "read", "page", "outside", "fallback")
FALLBACK_CAUSES = ("timeout", "error", "late")


class _Report:
    """One call's events for one token."""

    __slots__ = ("articles", "clicked", "outside", "seconds", "seen", "token")

    def __init__(self, token: Token) -> None:
        self.token = token
        self.articles: list[str] = []
        if token.kind == tokens.PICK:
            self.articles = [shown[0] for shown in orjson.loads(token.body)[SHOWN]]
        self.seen = self.clicked = 0
        self.seconds: dict[str, float] = {}
        self.outside: set[int] = set()


def _text(event: dict[str, Any], field: str) -> str:
    value = event.get(field)
    if type(value) is not str:
        raise malformed(field, "This must be a string.")
    return value


def _seconds(event: dict[str, Any]) -> float:
    seconds = event.get("seconds")
    if not isinstance(seconds, int | float) or isinstance(seconds, bool) or seconds < 0:
        raise malformed("seconds", "This must be a number, 0 or more.")
    return round(min(seconds, limits.READ_SECONDS), 1)


def _position(event: dict[str, Any], report: _Report) -> int:
    try:
        return report.articles.index(_text(event, "article")) + 1
    except ValueError:
        raise BadToken("not_in_pick") from None


def _take(event: Any, call: Call, reports: dict[str, _Report]) -> str:
    """Add an event to its token's report, and return its type."""
    if type(event) is not dict:
        raise malformed("type", "An event is an object with a type.")
    kind = event.get("type")
    if kind not in TYPES:
        raise malformed("type", f"Choose one of: {', '.join(TYPES)}.")
    if call.crawler:
        raise BadToken("crawler")
    if kind == "fallback":
        slot, cause = _text(event, "slot"), event.get("cause", "error")
        if cause not in FALLBACK_CAUSES:
            raise malformed("cause", f"Choose one of: {', '.join(FALLBACK_CAUSES)}.")
        if slot not in call.site.edition.slots:
            raise BadToken("unknown_slot")
        counters.add(call.site.id, "fallback", f"{slot}:{cause}")
        return "fallback"

    seconds = _seconds(event) if kind == "read" else 0
    position = 0
    if kind == "read" and "ref" in event:
        text, _, place = _text(event, "ref").partition(".")
        position = int(place) if place.isdecimal() and len(place) < 3 else 0
        if not 1 <= position <= limits.POSITIONS:
            raise malformed("ref", "This must be a slot's ref, a dot and a position.")
    else:
        text = _text(event, "token")
    report = reports.get(text)
    if report is None:
        report = reports[text] = _Report(call.site.signer.verify(text, call.now))

    token_kind = report.token.kind
    if token_kind == tokens.UNCOUNTED:
        raise BadToken("crawler")
    if token_kind == tokens.VISIT and kind == "read" and not position:
        report.seen = 1
        return "read"
    if token_kind != (tokens.REFERENCE if position else tokens.PICK):
        raise BadToken("bad_token")
    if kind == "read":
        place = str(position or _position(event, report))
        report.seconds[place] = max(seconds, report.seconds.get(place, 0))
    elif kind == "outside":
        link = _text(event, "article")
        if len(report.outside) < limits.OUTSIDE_CLICKS:
            report.outside.add(zlib.crc32(link.encode()))
    elif kind != "page":
        bit = 1 << _position(event, report)
        report.seen |= bit
        if kind == "click":
            report.clicked |= bit
    if token_kind == tokens.PICK:
        report.seen |= 1
    return str(kind)


def _events(environ: dict[str, Any]) -> list[Any]:
    length = environ.get("CONTENT_LENGTH") or ""
    size = int(length) if length.isdecimal() else limits.EVENTS_BYTES + 1
    too_large = length.isdecimal() and size > limits.EVENTS_BYTES
    if too_large or len(body := environ["wsgi.input"].read(size)) > limits.EVENTS_BYTES:
        raise RequestRefused(
            413, "too_large", "body", f"At most {limits.EVENTS_BYTES // 2**20} MB."
        )
    try:
        content = orjson.loads(body)  # it refuses deep nesting by itself
    except orjson.JSONDecodeError as error:
        raise malformed("body", f"This is not JSON: {error}") from None
    events = content.get("events") if type(content) is dict else None
    if type(events) is not list:
        raise malformed("events", "This must be a list of events.")
    if len(events) > limits.EVENTS_PER_CALL:
        raise malformed("events", f"At most {limits.EVENTS_PER_CALL} in one call.")
    return events


def _entries(call: Call, reports: dict[str, _Report]) -> list[spool.Entry]:
    site = call.site
    sender = mark = 0
    entries: list[spool.Entry] = []
    if call.client:
        # The address goes no further than this hash, which changes daily.
        stamp = b"%d %b" % (call.now // 86400, call.client.encode())
        sender = int.from_bytes(blake2b(stamp, key=site.edition.reader_key, digest_size=4).digest())
        mark = zlib.crc32(call.environ.get("HTTP_USER_AGENT", "").encode(), sender)
    for report in reports.values():
        kind, time, page, slot, reader, body = report.token
        if kind == tokens.VISIT:
            if report.seen and reader:
                entries.append((spool.READING, site.id, reader, body.decode(), time))
        elif report.seen or report.seconds:
            extra = (
                (report.seconds, list(report.outside)) if report.seconds or report.outside else 0
            )
            fingerprint = mark and hash((mark, page)) % 255 + 1
            pick = (time, page, slot, reader, body.decode(), report.seen, report.clicked, extra)
            entries.append((spool.PICK, site.id, sender, fingerprint, *pick))
    return entries


def answer(call: Call) -> tuple[int, Any]:
    call.admit(parameters(call.environ.get("QUERY_STRING", "")).get("key", ""))
    events = _events(call.environ)
    reports: dict[str, _Report] = {}
    accepted: list[str] = []
    rejected = {"bad_token": 0}
    errors: dict[str, list[str]] = {}
    for index, event in enumerate(events):
        try:
            accepted.append(_take(event, call, reports))
        except BadToken as refusal:
            rejected[refusal.args[0]] = rejected.get(refusal.args[0], 0) + 1
        except RequestRefused as refusal:
            rejected["malformed"] = rejected.get("malformed", 0) + 1
            errors.update({f"events[{index}].{field}": why for field, why in refusal.body.items()})

    if entries := _entries(call, reports):
        try:
            spool.writer.append(entries)
        except OSError:
            raise RequestRefused(
                503, "not_kept", "detail", "The events could not be kept. Try again."
            ) from None
    site = call.site.id
    for kind in accepted:
        counters.add(site, "event", kind)
    if len(accepted) < len(events):
        for reason, count in rejected.items():
            if count:
                counters.add(site, "refused", reason, count)
    reply = {"accepted": len(accepted), "rejected": rejected}
    if errors:
        # One bad event does not cost a batch its good ones.
        if len(errors) == len(events):
            return 400, errors
        reply["errors"] = errors
    return 202, reply
