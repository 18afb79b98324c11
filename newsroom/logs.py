"""Logs as one JSON object a line, without readers' ids, addresses, keys or tokens."""

import ipaddress
import logging
import re
from datetime import UTC, datetime
from typing import Any

import orjson

HIDDEN = "[hidden]"
_SECRETS = re.compile(
    r"(?<=/readers/)[^\s'\"]+"
    r"|(?<=reader=)[^\s&'\"]+|(?<=signature=)[^\s&'\"]+"
    r"|(?<=DETAIL:  )[^\n]+|(?<=CONTEXT:  )[^\n]+|(?<=LINE \d: )[^\n]+"  # PostgreSQL quotes rows
    r"|(?<=://)[^\s/@]+(?=@)"  # a URL's password
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]+"
    r"|\bsk_\w+"
    r"|(?<![\w-])[AB][Q-Za-z][\w-]{48,}"  # tokens
)
_ADDRESS = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\b[0-9a-f]{4}(?::[0-9a-f]{0,4}){2,7}")


def _hide_public(match: re.Match[str]) -> str:
    """Private addresses stay: they say which database or broker is not answering."""
    try:
        return HIDDEN if ipaddress.ip_address(match[0]).is_global else match[0]
    except ValueError:
        return match[0]


def _route(request: Any) -> str:
    match = getattr(request, "resolver_match", None)
    return f"/{match.route}" if match else HIDDEN


def _personal(request: Any) -> list[str]:
    """What this request brought that an error's text might repeat."""
    match = getattr(request, "resolver_match", None)
    values = [request.META.get("REMOTE_ADDR"), request.META.get("QUERY_STRING")]
    if match and "reader" in match.route:
        values += match.kwargs.values()
    return [value for value in values if isinstance(value, str) and len(value) > 2]


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        texts = {"message": record.getMessage()}
        if record.exc_info:
            texts["exception"] = self.formatException(record.exc_info)
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.processName,
        }
        personal: list[str] = []
        request: Any = getattr(record, "request", None)
        if hasattr(request, "META"):  # the route stands in for the path, which may hold an id
            entry |= {"method": request.method, "route": _route(request)}
            entry["status"] = getattr(record, "status_code", None)
            for path in (request.path, request.path.encode("unicode_escape").decode()):
                texts["message"] = texts["message"].removesuffix(f": {path}")
            personal = _personal(request)
        for name, text in texts.items():
            for value in personal:
                text = text.replace(value, HIDDEN)
            text = _ADDRESS.sub(_hide_public, _SECRETS.sub(HIDDEN, text))
            entry[name] = text.encode(errors="replace").decode()
        return orjson.dumps(entry).decode()
