"""What a pick showed and why, as tokens and the raw record hold it. Numbers here are stored."""

from enum import IntEnum
from typing import NamedTuple

import orjson


class Reason(IntEnum):
    BEST = 0
    EXPLORING = 1
    PINNED = 2
    EDITORIAL = 3
    LATEST = 4
    RANDOM = 5
    BOOSTED = 6
    GUARANTEED = 7
    KEPT = 8  # where this reader saw it earlier in the visit
    BACKFILL = 9  # from beyond the pool, because other slots took its stories


class Device(IntEnum):
    DESKTOP = 0
    PHONE = 1
    TABLET = 2
    OTHER = 3  # apps, and servers that do not say


class Shown(NamedTuple):
    article: str
    propensity: float  # of this article here, given what stood above it and in other slots
    reason: int
    variant: int = 0
    variant_propensity: float = 1.0


class Served(NamedTuple):
    phase: int
    bucket: int
    segment: int  # in the bucket's segmentation
    general_segment: int
    device: int
    candidates: int  # a CandidateSet's digest
    shown: list[Shown]
    # What was ruled out at the first position that the policy drew: a mask in hexadecimal, over
    # the candidate set's distinct stories in order.
    excluded: str = "0"

    @classmethod
    def parse(cls, text: str | bytes) -> "Served":
        fields = orjson.loads(text)
        fields[_SHOWN] = [Shown(*shown) for shown in fields[_SHOWN]]
        return cls(*fields)

    @staticmethod
    def articles(text: bytes) -> list[str]:
        """Quicker than `parse`, where the ids will do."""
        return [article for article, *_ in orjson.loads(text)[_SHOWN]]

    def dump(self) -> bytes:
        """Defaults at the end of a record are left out, to keep tokens and rows short."""
        shown = [tuple(s) if s.variant else s[:_VARIANT] for s in self.shown]
        last = () if self.excluded == "0" else (self.excluded,)
        return orjson.dumps((*self[:_SHOWN], shown, *last))


_SHOWN = Served._fields.index("shown")
_VARIANT = Shown._fields.index("variant")
