"""What a feed says, whatever its format."""

from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import urljoin


class FeedError(Exception):
    """The document is no feed. The message names the cause."""


@dataclass(slots=True)
class Entry:
    guid: str = ""
    number: str = ""  # the CMS's own, where it says so
    url: str = ""
    title: str = ""
    published: str = ""  # as written; `parse_feed` reads these two into the next two
    updated: str = ""
    published_at: datetime | None = None
    updated_at: datetime | None = None
    sections: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    authors: list[str] = field(default_factory=list)
    teaser: str = ""
    text: str = ""
    image_url: str = ""
    image_srcset: str = ""
    paywalled: bool | None = None
    status: str = ""  # in the CMS's own word; only exports and APIs have one
    not_a_story: str = ""  # what it is instead: "attachment"

    @property
    def undatable(self) -> bool:
        """It has a date that could not be read, so its age is unknown."""
        return bool(self.published or self.updated) and not (self.published_at or self.updated_at)


@dataclass
class ParsedFeed:
    entries: list[Entry]
    warnings: list[str] = field(default_factory=list)
    tombstones: dict[str, str] = field(default_factory=dict)  # guid: when it was deleted


def absolute(base: str, link: str) -> str:
    try:
        return urljoin(base, link) if (link := link.strip()) else ""
    except ValueError:
        return link
