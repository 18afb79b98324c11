"""What has happened to one pick, and what a batch of events adds to that."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from experiments.core.served import Reason, Served, Shown
from experiments.engine.goals import Goal
from newsroom import limits


class PickState(NamedTuple):
    """Bit n stands for position n. Merging is a union, so order and repeats do not matter."""

    seen: int = 0  # bit 0: the page was shown
    clicked: int = 0
    seconds: dict[str, float] = {}  # by position; never changed in place
    outside: frozenset[int] = frozenset()  # digests of the other links that were clicked

    @classmethod
    def of(cls, seen: int, clicked: int, extra: Any) -> "PickState":
        """From a row or a spool entry: `extra` is empty, or [seconds, outside] or its JSON."""
        if not extra:
            return cls(seen, clicked)
        seconds, outside = orjson.loads(extra) if isinstance(extra, str) else extra
        return cls(seen, clicked, seconds, frozenset(outside))

    def extra(self) -> str:
        if self.seconds or self.outside:
            return orjson.dumps([self.seconds, sorted(self.outside)]).decode()
        return ""

    def merged(self, other: "PickState") -> "PickState":
        seconds, outside = self.seconds, self.outside
        if other.seconds:
            seconds = seconds | {p: max(s, seconds.get(p, 0)) for p, s in other.seconds.items()}
        if other.outside and (room := limits.OUTSIDE_CLICKS - len(outside)) > 0:
            outside = outside.union(sorted(other.outside - outside)[:room])
        return PickState(self.seen | other.seen, self.clicked | other.clicked, seconds, outside)

    @property
    def clicks(self) -> int:
        return self.clicked.bit_count() + len(self.outside)

    def counts(self, position: int, goal: Goal) -> tuple[int, int, int, int, float, float]:
        """Views, clicks, reads, engaged clicks, seconds and reward at a position (from 1)."""
        if not self.clicked >> position & 1:
            return self.seen >> position & 1, 0, 0, 0, 0.0, 0.0
        read = self.seconds.get(str(position))
        seconds = read or 0.0
        engaged = int(seconds >= goal.engaged_seconds)
        return 1, 1, int(read is not None), engaged, seconds, goal.reward(seconds)

    def reward(self, served: Served, goal: Goal, pinned: bool = False) -> float:
        """The slot's reward on this page view; that of pinned positions only on request."""
        if not self.clicked:
            return 0.0
        return sum(
            self.counts(position, goal)[5]
            for position, shown in enumerate(served.shown, 1)
            if pinned or shown.reason != Reason.PINNED
        )


NOTHING = PickState()
MEASURES = ("views", "clicks", "reads", "engaged", "seconds", "reward")


class PositionDelta(NamedTuple):
    """What a batch adds at one position."""

    position: int  # from 1
    shown: Shown
    article: str  # as rollups name it: empty for an unknown id past the cap
    muted: bool  # counted in reports, but nothing may learn from it
    counts: tuple[int, int, int, int, float, float]  # MEASURES


@dataclass(slots=True)
class PickDelta:
    """A pick whose counts, or whose page's clicks, a batch has changed."""

    site: int
    time: int
    hour: int  # the start of the newsroom's hour
    page: int
    slot: int
    reader: int  # 0: anonymous
    served: Served
    goal: Goal
    before: PickState  # NOTHING for a new page view
    after: PickState
    page_clicks_before: int
    page_clicks_after: int
    gains: list[PositionDelta]

    @property
    def new_page(self) -> bool:
        return not self.before.seen
