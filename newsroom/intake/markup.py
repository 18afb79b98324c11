"""HTML to plain text."""

from lxml import etree

_HIDDEN = {"script", "style", "template", "svg"}
_BLOCKS = {
    *("p", "br", "hr", "div", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"),
    *("ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "td", "th", "figure", "figcaption"),
    *("section", "article", "aside", "header", "footer"),
}


def html_to_text(html: str) -> str:
    """One paragraph on each line. Reading stops where elements nest over 2,048 deep."""
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    root = etree.fromstring(b"<body>" + html.encode(errors="replace"), parser)
    lines: list[list[str]] = [[]]
    for top in (root, *root.itersiblings()):  # what follows a stray </html> is a sibling
        etree.strip_elements(top, *_HIDDEN, with_tail=False)
        for event, element in etree.iterwalk(top, ("start", "end")):
            if element.tag in _BLOCKS:
                lines.append([])
            lines[-1].append((element.text if event == "start" else element.tail) or "")
    return "\n".join(" ".join(words) for line in lines if (words := "".join(line).split()))
