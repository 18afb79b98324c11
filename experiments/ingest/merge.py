"""Merging a batch's events into the raw record, and working out what they add."""

from collections import Counter
from datetime import UTC, datetime
from operator import sub
from typing import Any
from zoneinfo import ZoneInfo

from experiments.core.pick_state import PickDelta, PickState, PositionDelta
from experiments.core.served import Served
from experiments.core.spool import Entry
from experiments.engine.goals import Goal
from experiments.ingest import raw_picks
from experiments.ingest.client_guard import ClientGuard
from experiments.ingest.unknown_ids import refused_ids
from experiments.models import Phase
from newsroom.models import Slot

Notes = Counter[tuple[int, str]]  # site and tally name
_VIEW = (1, 0, 0, 0, 0.0, 0.0)


class _Slots(dict[int, tuple[int, int, Goal]]):
    """A slot's site, the shift of its hours from UTC's, and its goal outside any phase."""

    def __init__(self, ids: set[int], now: int) -> None:
        slots = Slot.objects.filter(pk__in=ids)
        moment = datetime.fromtimestamp(now, UTC)
        for pk, site, zone, goal, settings in slots.values_list(
            "pk", "site_id", "site__time_zone", "goal", "goal_settings"
        ):
            offset = moment.astimezone(ZoneInfo(zone)).utcoffset()
            shift = int(offset.total_seconds()) % 3600 if offset else 0
            self[pk] = (site, shift, Goal(goal, **settings))


class _Goals(dict[int, Goal | None]):
    def __missing__(self, phase: int) -> Goal | None:
        found = Phase.objects.filter(pk=phase).values_list("goal", flat=True).first()
        self[phase] = Goal(**found) if found else None
        return self[phase]


def _merge(entries: list[Entry], pages: raw_picks.Pages, notes: Notes) -> None:
    for _, site, sender, mark, time, page, slot, reader, served, seen, clicked, extra in entries:
        rows = pages[time, page]
        news = PickState.of(seen, clicked, extra)
        row = rows.get(slot)
        if row is None:
            row = rows[slot] = raw_picks.PickRow()
            state = news
        else:
            state = row.state.merged(news)
            if served and row.served and mark and row.client and mark != row.client:
                notes[site, "replayed"] += 1
            if state == row.state:
                notes[site, "duplicate"] += 1
                continue
        if served and not row.served:
            row.served, row.reader, row.client = served, reader, mark
        row.state, row.touched = state, True
        row.sender = sender or row.sender


def _gains(change: PickDelta, row: raw_picks.PickRow, guard: ClientGuard, notes: Notes) -> None:
    before, after = change.before, change.after
    new_views = after.seen ^ before.seen
    for position, shown in enumerate(change.served.shown, 1):
        bit = 1 << position
        counts: Any = _VIEW
        if after.clicked & bit:
            goal = change.goal
            counts = tuple(map(sub, after.counts(position, goal), before.counts(position, goal)))
            if not any(counts):
                continue
        elif not new_views & bit:
            continue
        if row.sender and (counts[0] or counts[1]):
            view, click = counts[:2]
            if row.muted & bit or not guard.admits(row.sender, change.slot, shown[0], view, click):
                row.muted |= bit
                notes[change.site, "muted"] += 1
        change.gains.append(PositionDelta(position, shown, shown[0], bool(row.muted & bit), counts))


def apply(entries: list[Entry], guard: ClientGuard, now: int, notes: Notes) -> list[PickDelta]:
    """Store PICK entries. Only what is new comes back, so nothing is ever counted twice."""
    slots = _Slots({entry[6] for entry in entries}, now)
    for entry in entries:
        if entry[6] not in slots:
            notes[entry[1], "slot_deleted"] += 1
    if not (entries := [entry for entry in entries if entry[6] in slots]):
        return []
    pages = raw_picks.load({(entry[4], entry[5]) for entry in entries})
    _merge(entries, pages, notes)

    guard.turn_to(now)
    goals = _Goals()
    changes = []
    viewed: dict[tuple[int, str], int] = {}
    for (time, page), rows in pages.items():
        clicks_before = clicks_after = 0
        for row in rows.values():
            if row.state.clicked or row.state.outside:
                clicks_before += row.before.clicks
                clicks_after += row.state.clicks
        for slot, row in rows.items():
            if not row.served or not (row.touched or clicks_after != clicks_before):
                continue
            if slot not in slots:
                slots |= _Slots({slot}, now)
                if slot not in slots:
                    continue
            site, shift, usual_goal = slots[slot]
            served = Served.parse(row.served)
            change = PickDelta(
                site,
                time,
                time - (time + shift) % 3600,
                page,
                slot,
                row.reader,
                served,
                goals[served.phase] or usual_goal,
                row.before,
                row.state,
                clicks_before if row.before.seen else 0,
                clicks_after,
                [],
            )
            _gains(change, row, guard, notes)
            changes.append(change)
            for gain in change.gains:
                viewed[site, gain.article] = row.sender

    if refused := refused_ids(viewed, guard, now):
        for change in changes:
            for index, gain in enumerate(change.gains):
                if (change.site, gain.article) in refused:
                    change.gains[index] = gain._replace(article="", muted=True)
                    notes[change.site, "unknown_over_cap"] += gain.counts[0]
    raw_picks.save(pages)
    return changes
