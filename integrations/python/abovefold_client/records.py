"""What the client sends and returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, TypeVar

Value = str | int | float | bool
Record = TypeVar("Record", "Article", "Picked")


@dataclass(frozen=True)
class Article:
    """A new one needs `title` and `url`. A field that is None keeps its stored value."""

    id: str
    title: str | None = None
    url: str | None = None
    status: Literal["published", "unpublished"] | None = None
    published_at: datetime | None = None
    section: str | None = None
    sections: Sequence[str] | None = None
    tags: Sequence[str] | None = None
    authors: Sequence[str] | None = None
    topic: str | None = None
    kicker: str | None = None
    teaser: str | None = None
    text: str | None = None
    image_url: str | None = None
    image_srcset: str | None = None
    paywalled: bool | None = None
    sponsored: bool | None = None
    fields: Mapping[str, Value] | None = None

    def body(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        lists = {"sections", "tags", "authors"} & given.keys()
        # A text is a sequence too, of letters.
        return given | {k: [given[k]] if isinstance(given[k], str) else [*given[k]] for k in lists}


@dataclass(frozen=True)
class Picked:
    """In a headline test `variant` is set, and `title` must be shown as given."""

    id: str
    title: str = ""
    url: str = ""
    image_url: str = ""
    section: str = ""
    reason: str = ""
    variant: str | None = None
    variant_image: bool = False
    # With `details`:
    teaser: str = ""
    kicker: str = ""
    authors: Sequence[str] = ()
    tags: Sequence[str] = ()
    published_at: datetime | None = None
    image_srcset: str = ""
    paywalled: bool = False
    sponsored: bool = False
    fields: Mapping[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Pick:
    """One slot's answer. After a failure it has only the editors' `order` and an `error`."""

    order: Sequence[str]  # the ids to show: the picks, then the other candidates that may be shown
    articles: Sequence[Picked] = ()
    token: str = ""
    ref: str = ""
    bucket: str = ""
    error: str = ""
    # With `cache`: the value of data-abovefold-order, and the articles after the picks.
    cached: str = ""
    rest: Sequence[Picked] = ()


def from_reply(kind: type[Record], reply: Mapping[str, Any]) -> Record:
    """Fields that a newer server adds are left out."""
    values = {known.name: reply[known.name] for known in fields(kind) if known.name in reply}
    if time := values.get("published_at"):
        values["published_at"] = datetime.fromisoformat(time.replace("Z", "+00:00"))
    return kind(**values)
