"""The knowledge window: each story's views and reward over the last hours."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from experiments.engine.goals import Goal
from experiments.engine.policies.base import Floats, Observation, Story
from experiments.engine.policies.delays import HORIZON, Delays

BINS = 144  # the window slides in steps of this fraction of itself
MAX_STORIES = 2000  # beyond it the least seen half is forgotten
RATE_MEMORY = 30.0  # seconds
STAND_INS = 20.0  # at most this many waiting views count as average ones

VIEWS, CLICKS, READING, OPEN_CLICKS, OPEN_READING = range(5)


@dataclass(frozen=True, slots=True)
class Evidence:
    """The window at one moment. Row 0 and column 0 stand for the unheard of, and are empty."""

    rows: Mapping[int, int] | None  # by segment; None where all segments share row 1
    columns: Mapping[str, int]
    views: Floats  # [row, column]
    means: Floats  # reward per view, allowing for rewards that are still on their way
    averages: Floats  # [row]
    page_views: Floats  # [row], expected while this evidence serves

    def row(self, segment: int) -> int:
        return 1 if self.rows is None else self.rows.get(segment, 0)

    def of(self, stories: Sequence[Story], row: int) -> tuple[Floats, Floats]:
        """The stories' views and means."""
        find = self.columns.get
        columns = np.array([find(story.id, 0) for story in stories])
        return self.views[row][columns], self.means[row][columns]


class Window:
    def __init__(self, hours: float, segmented: bool, goal: Goal) -> None:
        self._step = hours * 3600 / BINS
        self._segmented = segmented
        self._bare_click = goal.reward(0.0)
        self._clear()

    def _clear(self) -> None:
        # The two look-ups are replaced, never changed, because Evidence shares them.
        self._rows: dict[int, int] = {} if self._segmented else {0: 1}
        self._columns: dict[str, int] = {}
        self._totals = np.zeros((5, len(self._rows) + 1, 1))
        self._bins: dict[int, dict[tuple[int, str], list[float]]] = {}
        self._oldest = -(2**62)
        self._now: float | None = None
        self._delays = Delays()
        self._rates: dict[int, float] = {}
        self._unrated: dict[tuple[int, int], float] = {}

    def add(self, observations: Sequence[Observation], now: float) -> None:
        self._expire(now)
        added: dict[tuple[int, int, str], list[float]] = {}
        fresh: dict[tuple[int, str], float] = {}
        mass, waited = [0.0, 0.0, 0.0], [0.0, 0.0, 0.0]
        step, oldest, unrated = self._step, self._oldest, self._unrated
        recent = max(2 * RATE_MEMORY, 0.0 if self._now is None else now - self._now)
        for time, story, segment, position, views, clicks, reward in observations:
            number = int(min(time, now) // step)
            if number < oldest:
                continue
            if not self._segmented:
                segment = 0
            reading = reward - clicks * self._bare_click
            sums = added.setdefault((number, segment, story.id), [0.0, 0.0, 0.0])
            sums[0] += views
            sums[1] += clicks
            sums[2] += reading
            delay = now - time
            if views and delay <= recent:
                fresh[segment, story.id] = fresh.get((segment, story.id), 0.0) + views
                unrated[segment, position] = unrated.get((segment, position), 0.0) + views
            if delay < HORIZON and self._now is not None:
                mass[0] += views
                waited[0] += views * delay
                if clicks or reading:
                    mass[1] += clicks
                    waited[1] += clicks * delay
                    mass[2] += abs(reading)
                    waited[2] += abs(reading) * delay
        self._store(added)
        elapsed = 0.0 if self._now is None else max(0.0, now - self._now)
        self._delays.add(elapsed, mass, waited)
        self._advance(now, fresh)
        if len(self._columns) > MAX_STORIES:
            views_by_column = self._totals[VIEWS].sum(axis=0)
            ranked = sorted(self._columns, key=lambda name: -views_by_column[self._columns[name]])
            self._keep(ranked[: MAX_STORIES // 2])

    def evidence(self, now: float, ttl: float) -> Evidence:
        self._expire(now)
        if self._now is not None and now > self._now:
            self._advance(now, {})
        views = np.maximum(self._totals[VIEWS], 0.0)
        means = self._bare_click * self._per_view(views, CLICKS, OPEN_CLICKS)
        if self._totals[READING].any():
            means += self._per_view(views, READING, OPEN_READING)
        averages = (means * views).sum(axis=1) / np.maximum(views.sum(axis=1), 1e-9)
        page_views = np.array([0.0, *(self._rates.get(row, 0.0) * ttl for row in self._rows)])
        rows = self._rows if self._segmented else None
        return Evidence(rows, self._columns, views, means, averages, page_views)

    def state(self) -> dict[str, Any]:
        return {
            "counts": [
                [(number + 0.5) * self._step, segment, name, *sums]
                for number, cells in self._bins.items()
                for (segment, name), sums in cells.items()
            ],
            "delays": [self._delays.mass, self._delays.waited],
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._clear()
        added: dict[tuple[int, int, str], list[float]] = {}
        for time, segment, name, *sums in state.get("counts", ()):
            key = (int(time // self._step), segment if self._segmented else 0, name)
            added[key] = [a + b for a, b in zip(added.get(key, (0, 0, 0)), sums, strict=True)]
        self._store(added)
        if "delays" in state:
            self._delays.mass, self._delays.waited = map(list, state["delays"])

    def _per_view(self, views: Floats, earned: int, waiting: int) -> Floats:
        """Reward over the views that have had time to earn it."""
        total, still_open = self._totals[earned], self._totals[waiting]
        if not still_open.any():
            return total / np.maximum(views, 1.0)
        still_open = np.minimum(still_open, views)
        settled = views - still_open
        average = total.sum(axis=1) / np.maximum(settled.sum(axis=1), 1.0)
        stand_ins = np.minimum(still_open, STAND_INS)
        return (total + stand_ins * average[:, None]) / np.maximum(settled + stand_ins, 1.0)

    def _store(self, added: Mapping[tuple[int, int, str], list[float]]) -> None:
        segments = sorted({key[1] for key in added if key[1] not in self._rows})
        names = sorted({key[2] for key in added if key[2] not in self._columns})
        if segments or names:
            self._rows = _numbered([*self._rows, *segments])
            self._columns = _numbered([*self._columns, *names])
            self._totals = np.pad(self._totals, ((0, 0), (0, len(segments)), (0, len(names))))
        totals = self._totals
        for (number, segment, name), sums in added.items():
            row, column = self._rows[segment], self._columns[name]
            stored = self._bins.setdefault(number, {}).setdefault((segment, name), [0.0, 0.0, 0.0])
            for kind, amount in enumerate(sums):
                if amount:
                    stored[kind] += amount
                    totals[kind, row, column] += amount

    def _advance(self, now: float, fresh: Mapping[tuple[int, str], float]) -> None:
        """Let waiting views settle, and follow the traffic: at once upwards, slowly downwards."""
        first = self._now is None
        elapsed = 0.0 if self._now is None else max(0.0, now - self._now)
        self._now = now if self._now is None else max(now, self._now)
        for kind, share in zip(
            (OPEN_CLICKS, OPEN_READING), self._delays.still_open(elapsed), strict=True
        ):
            waiting = self._totals[kind]
            if share:
                for (segment, name), views in fresh.items():
                    waiting[self._rows[segment], self._columns[name]] += views
            waiting *= share
        if elapsed or first:
            keep = math.exp(-elapsed / RATE_MEMORY)
            rates = {segment: rate * keep for segment, rate in self._rates.items()}
            for (segment, _), views in self._unrated.items():
                rates[segment] = max(rates.get(segment, 0.0), views / max(elapsed, 1.0))
            self._rates = rates
            self._unrated = {}

    def _expire(self, now: float) -> None:
        oldest = int(now // self._step) - BINS
        if oldest <= self._oldest:
            return
        self._oldest = oldest
        for number in [number for number in self._bins if number < oldest]:
            for (segment, name), sums in self._bins.pop(number).items():
                self._totals[:3, self._rows[segment], self._columns[name]] -= sums
        counts = self._totals[:3]
        counts[np.abs(counts) < 1e-6] = 0.0  # rounding left over from the subtraction
        alive = np.abs(counts).sum(axis=(0, 1)) > 0
        if alive.sum() < len(self._columns) * 0.75:
            self._keep([name for name, column in self._columns.items() if alive[column]])

    def _keep(self, names: list[str]) -> None:
        self._totals = self._totals[:, :, [0, *(self._columns[name] for name in names)]].copy()
        self._columns = _numbered(names)
        for cells in self._bins.values():
            for key in [key for key in cells if key[1] not in self._columns]:
                del cells[key]


def _numbered(keys: list[Any]) -> dict[Any, int]:
    return {key: number for number, key in enumerate(keys, start=1)}
