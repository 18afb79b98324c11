"""XML as publishers write it, as a tree."""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from typing import Any

from lxml import etree

from newsroom.intake.decoding import DAMAGE
from newsroom.intake.document import FeedError

Element = Any
_DEEPEST = 200
_LARGE_ENTITY = re.compile(r"<!ENTITY[^>]{200}")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = re.compile(r"&(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{1,32};)")
_NAME = r"[A-Za-z_][\w.-]*+(?::[A-Za-z_][\w.-]*+)?"
_MARKUP = re.compile(
    r"<!\[CDATA\[(?P<quoted>.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<[!?][^<>]*+>"
    rf"|<(?P<end>/?)(?P<name>{_NAME})(?P<rest>[\s/][^<>]*+)?>",
    re.DOTALL | re.ASCII,
)
_ATTRIBUTE = re.compile(rf"""\s({_NAME})\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++))""", re.ASCII)
_ENTRIES = ("item", "entry")


def read_tree(text: str) -> tuple[Element | None, str]:
    """The root, and a warning if the XML had to be repaired."""
    if _LARGE_ENTITY.search(text):
        raise FeedError("The feed declares large XML entities, which are not read.")
    text = _FORBIDDEN.sub(lambda match: " " if match[0].isspace() else DAMAGE, text)
    try:
        return _parse(text, recover=False), ""
    except etree.XMLSyntaxError as error:
        cause = re.sub(r", line \d+, column \d+$", "", error.msg).strip()
        warning = f"The XML is broken at line {error.lineno}: {cause}."
    try:  # recovering still, from prefixes that were never declared
        return _parse(f"<feeds>{''.join(_repaired(text))}</feeds>", recover=True)[0], warning
    except (etree.XMLSyntaxError, IndexError):
        return None, warning


def _parse(text: str, recover: bool) -> Element:
    options = {"remove_comments": True, "remove_pis": True, "resolve_entities": "internal"}
    parser = etree.XMLParser(encoding="utf-8", recover=recover, **options)
    return etree.fromstring(text.encode(errors="replace"), parser)


def _escaped(text: str) -> str:
    def resolve(match: re.Match[str]) -> str:
        return html.unescape(match[0]) if match[1][0] == "#" else html5.get(match[1], match[0])

    return html.escape(_FORBIDDEN.sub(" ", _REFERENCE.sub(resolve, text)))


def _repaired(text: str) -> list[str]:
    """With every tag paired and all text escaped, which libxml2's own recovery would drop."""
    pieces: list[str] = []
    opened: list[tuple[str, int]] = []  # a name, and its place among the pieces
    position = 0

    def close(name: str) -> Iterator[str]:
        while any(name == each for each, _ in opened):
            yield f"</{(last := opened.pop()[0])}>"
            if last == name:
                break

    for match in _MARKUP.finditer(text):
        pieces.append(_escaped(text[position : match.start()]))
        position, name, rest = match.end(), match["name"], match["rest"] or ""
        if not name:
            pieces.append(html.escape(match["quoted"] or ""))
            continue
        if match["end"] or name in _ENTRIES:
            pieces.extend(close(name))
        if not match["end"] and len(opened) < _DEEPEST:
            values = {k: "".join(spellings) for k, *spellings in _ATTRIBUTE.findall(rest)}
            pairs = (f' {key}="{_escaped(value)}"' for key, value in values.items())
            opened.append((name, len(pieces)))
            pieces.append(f"<{name}{''.join(pairs)}>")
            if rest.endswith("/"):
                pieces.extend(close(name))
    # The entry in which the document breaks off may hold half a title.
    for depth, (name, start) in enumerate(opened):
        if name in _ENTRIES or (name == "url" and depth == 1):
            del pieces[start:], opened[depth:]
            break
    return pieces + [f"</{name}>" for name, _ in reversed(opened)]
