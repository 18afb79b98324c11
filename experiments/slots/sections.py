"""A slot's sections, checked against those that the site's articles have."""

from collections.abc import Iterable

from newsroom.models import Site, Slot

LATEST_ARTICLES = 20_000


def known_sections(site: Site) -> set[str]:
    """In lower case, as pools compare them."""
    latest = site.articles.order_by("-pk").values_list("section", flat=True)[:LATEST_ARTICLES]
    return {name.lower() for name in latest if name}


def split_sections(slot: Slot, names: Iterable[str], typed: bool = False) -> list[str]:
    """Read "Sport, Local" as two, unless the slot or its site's articles have that section.

    A name from a JSON list is split only if articles have one of its parts.
    """
    known = known_sections(slot.site) | {name.lower() for name in slot.sections}
    sections: dict[str, str] = {}
    for name in map(str.strip, names):
        parts = [part.strip() for part in name.replace(";", ",").split(",")]
        listed = name.lower() not in known and (typed or any(p.lower() in known for p in parts))
        for section in filter(None, parts if listed else [name]):
            sections.setdefault(section.lower(), section)
    return list(sections.values())
