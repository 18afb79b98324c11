"""What one site's policies and tests have learned. It is renewed every second or sooner."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from experiments.engine.relevance.features import Weights


class LiveVariant(NamedTuple):
    id: int
    title: str  # empty: the article's own
    image_url: str
    share: float


class SegmentLookup(Protocol):
    def segment_of(self, reader: int) -> int: ...


@dataclass(frozen=True)
class ModelState:
    config_stamp: int  # identifies the SiteConfig that it goes with
    # By bucket, and unpickled when needed. None while the bucket's policy is failing.
    beliefs: Mapping[int, bytes | None] = field(default_factory=dict)
    variants: Mapping[str, tuple[LiveVariant, ...]] = field(default_factory=dict)
    segment_tables: Mapping[str, SegmentLookup] = field(default_factory=dict)
    unmet_guarantees: frozenset[int] = frozenset()  # the rules' ids
    weights: Mapping[int, Weights] = field(default_factory=dict)  # by bucket
