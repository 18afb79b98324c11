"""HTML to plain text."""

import re
from typing import Any

from ftfy import fix_encoding
from ftfy.badness import is_bad
from ftfy.fixes import unescape_html
from lxml import etree

_HIDDEN = {"script", "style", "template", "svg"}
_BLOCKS = {
    *("p", "br", "hr", "div", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"),
    *("ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "td", "th", "figure", "figcaption"),
    *("section", "article", "aside", "header", "footer"),
}
_FOOTER = re.compile(r"The post .{1,1000} (appeared first|first appeared) on ")
_CLOSING_TAG = re.compile(r"</[a-zA-Z]\w*>|<br ?/?>")
# One character that is not ASCII is no mojibake when it stands alone, but for these few.
_SUSPECT = re.compile(r"[^\0-\x7f](?:[^\0-\x7f]+|(?<=[\x80-\x9fÂÃŒœ]))(?:.{0,2}[^\0-\x7f]+)*")


def html_trees(html: str) -> list[Any]:
    """Reading stops where elements nest over 2,048 deep."""
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    root = etree.fromstring(b"<body>" + html.encode(errors="replace"), parser)
    return [root, *root.itersiblings()]  # what follows a stray </html> is a sibling


def mended(text: str) -> str:
    """Publishers' systems often send "FrÃ¼her" for "Früher"."""
    if not text.isascii():
        # ftfy's test is slow, so it gets only the suspect places, with their neighbours.
        places = (text[max(m.start() - 2, 0) : m.end() + 2] for m in _SUSPECT.finditer(text))
        text = fix_encoding(text) if is_bad("\n".join(places)) else text
    return text.strip()


def line_of(text: str) -> str:
    """A title or name that may be plain, have entities, or be HTML. Formats do not say which."""
    return " ".join((html_to_text if _CLOSING_TAG.search(text) else unescape_html)(text).split())


def html_to_text(html: str, captions: bool = True) -> str:
    """One paragraph on each line."""
    lines: list[list[str]] = [[]]
    for top in html_trees(html) if html else ():
        etree.strip_elements(top, *_HIDDEN, *(() if captions else ("figcaption",)), with_tail=False)
        for event, element in etree.iterwalk(top, ("start", "end")):
            if element.tag in _BLOCKS:
                lines.append([])
            lines[-1].append((element.text if event == "start" else element.tail) or "")
    return "\n".join(" ".join(words) for line in lines if (words := "".join(line).split()))


def teaser_of(html: str) -> str:
    """Without the line that WordPress adds below an excerpt."""
    lines = html_to_text(html, captions=False).splitlines()
    return " ".join(line for line in lines if not _FOOTER.match(line))
