"""The quick half of a snapshot: what one site's traffic has taught, renewed every second."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol


class LiveVariant(NamedTuple):
    id: int
    title: str  # empty: the article's own
    image_url: str
    share: float


class SegmentLookup(Protocol):
    def segment_of(self, reader: int) -> int: ...


@dataclass(frozen=True)
class ModelState:
    edition: int  # the stamp of the edition that it goes with
    beliefs: dict[int, bytes] = field(default_factory=dict)  # by bucket; unpickled when needed
    variants: Mapping[str, tuple[LiveVariant, ...]] = field(default_factory=dict)
    segment_tables: Mapping[str, SegmentLookup] = field(default_factory=dict)
    owed: frozenset[int] = frozenset()  # guarantees that are not met yet
