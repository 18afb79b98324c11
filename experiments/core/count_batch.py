"""The body of a CountBatch: what one drained batch added, as every node's policies read it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import orjson

KEEP_SECONDS = 3600


class StoryCount(NamedTuple):
    bucket: int
    time: int
    article: str
    segment: int
    position: int  # from 0
    views: int
    clicks: int
    reward: float


class ReaderView(NamedTuple):
    """A known reader saw or read an article."""

    site: int
    reader: int
    slot: int  # 0: on the article's own page, or as a variant
    article: str
    position: int  # from 1; 0 where there is no place to keep
    variant: int
    time: int
    read: bool


class BatchBody(NamedTuple):
    counts: Sequence[StoryCount] = ()
    reader_views: Sequence[ReaderView] = ()
    erased_reader: int = 0  # whose history every node must clear

    @classmethod
    def parse(cls, text: str) -> Self:
        body = orjson.loads(text)
        return cls(
            [StoryCount._make(row) for row in body.get("counts", ())],
            [ReaderView._make(row) for row in body.get("sightings", ())],
            body.get("forget", 0),
        )

    def dump(self) -> str:
        body = {"counts": self.counts, "sightings": self.reader_views, "forget": self.erased_reader}
        return orjson.dumps({key: part for key, part in body.items() if part}, tuple).decode()
