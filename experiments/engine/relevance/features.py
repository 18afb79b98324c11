"""What is known of a page view, the features made from it, and a bucket's weights for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiments.engine.policies.base import Floats
from experiments.engine.relevance.story_prior import Appeal

MAX_READS = 50


class PageView(NamedTuple):
    page: str = ""  # the article being read
    source: str = ""
    region: str = ""
    section: str = ""
    device: str = ""
    reads: Sequence[int] | NDArray[np.uint32] = ()  # article keys, newest first


class Feature(IntEnum):
    """Each is 0 without information. Tokens and checkpoints hold them in this order.

    How much a story is read is not one. The slot itself causes that, and would lock in its choice.
    """

    SURGING = 0
    PRIOR = 1
    FOLLOWS = 2
    LIKE_PAGE = 3
    SECTION = 4
    SOURCE = 5
    REGION = 6
    DEVICE = 7
    TASTE = 8
    LIKE_READ = 9
    FOLLOWS_READ = 10
    READ_SECTION = 11
    READ_BEFORE = 12


FEATURES = len(Feature)
SHARED = 2  # the first features are the same for every page view

REASONS = {
    Feature.SURGING: "rising from search and social media",
    Feature.PRIOR: "like earlier stories that did well",
    Feature.FOLLOWS: "often read after this story",
    Feature.LIKE_PAGE: "on a similar subject to this story",
    Feature.SECTION: "suits the section being read",
    Feature.SOURCE: "often read by those who arrive this way",
    Feature.REGION: "often read in this region",
    Feature.DEVICE: "often read on this kind of device",
    Feature.TASTE: "fits what this reader reads",
    Feature.FOLLOWS_READ: "often read after what this reader last read",
    Feature.LIKE_READ: "close to a story that this reader read",
    Feature.READ_SECTION: "from a section that this reader reads",
    Feature.READ_BEFORE: "readers come back to stories that they have read",
}


class Gain(NamedTuple):
    """Relative clicks over one list for all, with a 95% range."""

    lift: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Weights:
    features: Floats = field(default_factory=lambda: np.zeros(FEATURES))
    prior: Appeal = field(default_factory=Appeal)
    gain: Gain | None = None
    untested: frozenset[Feature] = frozenset()  # whose weights are still mostly the prior

    def by_feature(self) -> dict[Feature, float]:
        """What the bucket's own clicks have shown."""
        return {f: 0.0 if f in self.untested else float(self.features[f]) for f in Feature}
