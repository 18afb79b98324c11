"""Which articles a slot takes, by sections, tags, authors, flags and the site's own fields."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple

from newsroom.folding import caseless

if TYPE_CHECKING:
    from newsroom.models import Slot

LISTS = ("sections", "tags", "authors")
FLAGS = ("paywalled", "sponsored")


def field_text(value: object) -> str:
    """As it is typed in a form, so that 3, 3.0 and "3" are one value."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


@lru_cache(4096)
def label(kind: str, name: str = "", field: str = "") -> int:
    """A number for one fact about an article, such as that it has the tag Brexit."""
    text = f"{kind}\0{caseless(field)}\0{caseless(name)}"
    return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())


def labels_of(article: Mapping[str, Any]) -> set[int]:
    """From its fields, as the API names them."""
    found = {label(kind, name) for kind in LISTS for name in article[kind]}
    found.update(label(flag) for flag in FLAGS if article[flag])
    found.update(label("fields", field_text(v), name) for name, v in article["fields"].items())
    return found


class Condition(NamedTuple):
    """An article needs one of the labels, or may have none of them."""

    excludes: bool
    kind: str
    field: str  # of the site's own
    names: dict[int, str]  # by label

    def admits(self, labels: frozenset[int]) -> bool:
        return self.names.keys().isdisjoint(labels) == self.excludes

    def words(self, labels: frozenset[int] = frozenset()) -> str:
        """What the slot does: "leaves out stories tagged Quiz". With labels, to that article."""
        names = [name for key, name in self.names.items() if key in labels] or self.names.values()
        if self.kind == "sections" and not self.excludes:
            return f"takes only {', '.join(names)}"
        listed = " or ".join(names)
        stories = {
            "sections": f"stories in {listed}",
            "tags": f"stories tagged {listed}",
            "authors": f"stories by {listed}",
            "fields": f"stories whose {self.field} is {listed}",
        }.get(self.kind, f"{self.kind} stories")
        return f"{'leaves out' if self.excludes else 'takes only'} {stories}"


def conditions_of(slot: "Slot") -> Iterator[Condition]:
    for excludes, prefix in ((False, ""), (True, "exclude_")):
        given = [(kind, "", getattr(slot, prefix + kind)) for kind in LISTS]
        given += [("fields", k, v) for k, v in getattr(slot, f"{prefix}fields").items()]
        choice = "exclude" if excludes else "only"
        given += [(flag, "", [""]) for flag in FLAGS if getattr(slot, flag) == choice]
        for kind, field, values in given:
            if names := {label(kind, text, field): text for text in map(field_text, values)}:
                yield Condition(excludes, kind, field, names)


def unmet(conditions: Iterable[Condition], labels: frozenset[int]) -> list[Condition]:
    return [condition for condition in conditions if not condition.admits(labels)]
