"""What the snippet would find on a real page. It reads one as `source/selectors.js` does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit

from django.core.cache import cache
from selectolax.lexbor import LexborHTMLParser, LexborNode

from experiments.serving.catalogue import Candidate, DatabaseCatalogue
from experiments.serving.links import ids_of_links
from newsroom import limits
from newsroom.intake import fetch
from newsroom.models import Site, SlotSelectors
from newsroom.models.selectors import page_path
from newsroom.wording import counted

HEADINGS, LINK = "h1,h2,h3,h4,h5,h6", "a[href]"
KEEP_SECONDS = 30  # so that typing does not fetch the page for each key


class FoundCard(NamedTuple):
    headline: str
    link: str
    article: Candidate


@dataclass
class LiveCheck:
    cards: list[FoundCard] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # nothing will happen on this page
    warnings: list[str] = field(default_factory=list)


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while node.parent and node.parent.is_element_node:
        yield (node := node.parent)


def _link(card: LexborNode, heading: LexborNode | None) -> str:
    around = [heading, *_ancestors(heading)] if heading else []
    inside = [*(heading.css(LINK) if heading else ()), *card.css(LINK)]
    links = (node for node in (*around, *inside) if node.tag == "a" and "href" in node.attributes)
    return next((node.attributes["href"] or "" for node in links), "").strip()


def _download(address: str) -> tuple[str, LexborHTMLParser]:
    key = f"page:{hash(address)}"
    if (reply := cache.get(key)) is None:
        cache.set(key, reply := fetch.get(address, seconds=10), KEEP_SECONDS)
    return reply.url, LexborHTMLParser(reply.body, encoding=True)


def _tag_warnings(site: Site, document: LexborHTMLParser) -> Iterator[str]:
    sources = [tag.attributes["src"] or "" for tag in document.css("script[src*='abovefold.js']")]
    keys = [parse_qs(source.partition("?")[2]).get("key") for source in sources]
    if not sources:
        yield "The page's source has no Abovefold tag. That is fine if a tag manager adds it."
    elif [site.public_key] not in keys:
        yield (
            "The page's tag does not have this site's key in its address, so it gets no selectors. "
            "Replace it with the tag from Installation."
        )


def check_page(site: Site, selectors: SlotSelectors, address: str) -> LiveCheck:
    check = LiveCheck()
    try:
        address, document = _download(address)
    except fetch.FetchError as error:
        return LiveCheck(faults=[f"The page could not be read. {error}"])
    if not re.match(selectors.pages_pattern, path := page_path(address)):
        check.faults.append(f"None of the pages above matches {path}, where this one is.")
    if not (lists := document.css(selectors.list)):
        check.faults.append(
            "Nothing on the page matches the list. If a script draws it, this check cannot see "
            "it: save, and open the page with #abovefold-debug."
        )
        return check
    element = lists[0]
    if len(lists) > 1:
        check.warnings.append(f"{len(lists):,} elements match the list. The first is used.")
    if "data-abovefold-slot" in element.attributes:
        check.faults.append("The page's own template marks this list already, and that stands.")
    matches = {node.mem_id: node for node in element.css(selectors.card) if node != element}
    cards = [n for n in matches.values() if not any(a.mem_id in matches for a in _ancestors(n))]
    base = document.css_first("base[href]")
    base_url = urljoin(address, base.attributes["href"]) if base else address
    headlines: dict[str, str] = {}
    unlinked = 0
    for card in cards[: limits.CANDIDATES]:
        heading = card.css_first(selectors.headline or HEADINGS)
        try:
            link = urldefrag(urljoin(base_url, href)).url if (href := _link(card, heading)) else ""
        except ValueError:
            link = ""
        if link.startswith("http"):
            headlines.setdefault(link, " ".join(heading.text().split()) if heading else "")
        else:
            unlinked += 1
    catalogue = DatabaseCatalogue(site.pk)
    ids = ids_of_links(catalogue, tuple(headlines))
    articles = catalogue.candidates([ids[link] for link in headlines])
    check.cards = list(map(FoundCard, headlines.values(), headlines, articles))

    if not check.cards:
        check.faults.append(
            "No card in the list has a link." if cards else "The list has no such card."
        )
    elif unlinked:
        check.warnings.append(f"{counted(unlinked, 'card')} without a link will be left alone.")
    if selectors.headline and (missing := sum(not card.headline for card in check.cards)):
        check.warnings.append(f"Nothing matches the headline in {counted(missing, 'card')}.")
    if unknown := [card for card in check.cards if not card.article.known]:
        check.warnings.append(
            f"No article in the catalogue has the address of {counted(len(unknown), 'card')}, such "
            f"as {urlsplit(unknown[0].link).path}. They compete, but cannot be pinned or tested."
        )
    check.warnings += _tag_warnings(site, document)
    return check
