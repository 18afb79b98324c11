"""HTML to plain text."""

import re
from html import unescape

# No pattern can run past the next "<" without matching, so broken markup stays linear.
_TAG = re.compile(
    r"""<(/?)([a-zA-Z][\w:-]*+)((?:[^<>"']|"[^<"]*+"|'[^<']*+'|["'])*+)>|<[!?][^<>]*+>"""
)
_HIDDEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|template|svg)\b.*?(?:</\1\s*>|\Z)", re.DOTALL | re.IGNORECASE
)
_BLOCKS = re.compile(
    "p|br|hr|div|li|[uod]l|d[dt]|h[1-6]|t[rdh]|table|blockquote|pre|figure|figcaption"
    "|section|article|aside|header|footer",
    re.IGNORECASE,
)


def html_to_text(html: str) -> str:
    """One paragraph on each line."""
    flat = " ".join(_HIDDEN.sub("", html).split())
    text = unescape(_TAG.sub(lambda tag: "\n" if _BLOCKS.fullmatch(tag[2] or "") else "", flat))
    return "\n".join(" ".join(words) for line in text.split("\n") if (words := line.split()))
