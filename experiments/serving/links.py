"""Naming the articles of cards that a page knows only by their links."""

from urllib.parse import urlsplit

from experiments.serving.catalogue import Catalogue
from newsroom import limits


def id_of_link(catalogue: Catalogue, link: str) -> str:
    """The catalogue's id, also of a story that must not be shown. Failing that, the link's path."""
    if not link.startswith(("http://", "https://")) or catalogue.candidate(link).known:
        return link[: limits.ID_LENGTH]
    page, _, query = link.partition("?")
    try:
        path = urlsplit(page).path
    except ValueError:
        path = page
    # Front pages add parameters to count their clicks, but in /?p=7 they name the article.
    needs_query = query and (not path.strip("/") or path.endswith((".php", ".asp", ".aspx")))
    shorter = f"{page}?{query.partition('&')[0]}" if needs_query else page
    for address in dict.fromkeys([link, shorter]):
        if found := catalogue.id_at(address, absent=True):
            return found
    return (path + shorter.removeprefix(page) or link)[: limits.ID_LENGTH]


def ids_of_links(catalogue: Catalogue, links: tuple[str, ...]) -> dict[str, str]:
    """A second link to one article keeps its address, since a slot's cards need distinct ids."""
    ids: dict[str, str] = {}
    for link in links:
        found = id_of_link(catalogue, link)
        ids[link] = link[: limits.ID_LENGTH] if found in ids.values() else found
    return ids
