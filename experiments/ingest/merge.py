"""Merging a batch's events into the raw record, and working out what they add."""

from collections import Counter
from datetime import UTC, datetime
from operator import sub
from zoneinfo import ZoneInfo

from experiments.core.pick_state import ONE_VIEW, Measures, PickDelta, PickState, PositionDelta
from experiments.core.served import Served
from experiments.core.spool_entries import PickEntry
from experiments.engine.goals import Goal
from experiments.ingest import raw_picks
from experiments.ingest.client_guard import ClientGuard
from experiments.ingest.unknown_ids import refused_ids
from experiments.models import Phase
from newsroom.models import Slot

DrainCounters = Counter[tuple[int, str]]  # site and the counter's name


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


def _merge(entries: list[PickEntry], pages: raw_picks.Pages, counters: DrainCounters) -> None:
    for (
        site,
        client,
        fingerprint,
        time,
        page,
        slot,
        reader,
        served,
        seen,
        clicked,
        extra,
    ) in entries:
        rows = pages[time, page]
        state = PickState.of(seen, clicked, extra)
        row = rows.get(slot)
        if row is None:
            row = rows[slot] = raw_picks.PickRow()
        else:
            state = row.state.merged(state)
            if served and fingerprint and row.fingerprint not in (0, fingerprint):
                counters[site, "replayed"] += 1
            if state == row.state:
                counters[site, "duplicate"] += 1
                continue
        if served and not row.served:
            row.served, row.reader, row.fingerprint = served, reader, fingerprint
        row.state, row.changed = state, True
        row.client = client or row.client


def _add_positions(
    pick: PickDelta, row: raw_picks.PickRow, guard: ClientGuard, counters: DrainCounters
) -> None:
    before, after, goal = pick.before, pick.after, pick.goal
    new_views = after.seen ^ before.seen
    for position, shown in enumerate(pick.served.shown, 1):
        bit, added = 1 << position, ONE_VIEW
        if after.clicked & bit:
            now, earlier = after.counts(position, goal), before.counts(position, goal)
            if not any(added := Measures._make(map(sub, now, earlier))):
                continue
        elif not new_views & bit:
            continue
        views, clicks, article = added.views, added.clicks, shown.article
        guarded = row.client and (views or clicks)
        if guarded and (
            row.muted & bit or not guard.admits(row.client, pick.slot, article, views, clicks)
        ):
            row.muted |= bit
            counters[pick.site, "muted"] += 1
        pick.positions.append(PositionDelta(position, shown, article, bool(row.muted & bit), added))


def apply(
    entries: list[PickEntry], guard: ClientGuard, now: int, counters: DrainCounters
) -> list[PickDelta]:
    """Store the entries. Only what is new comes back, so nothing is ever counted twice."""
    slots = _Slots({entry.slot for entry in entries}, now)
    for entry in entries:
        if entry.slot not in slots:
            counters[entry.site, "slot_deleted"] += 1
    if not (entries := [entry for entry in entries if entry.slot in slots]):
        return []
    pages = raw_picks.load({(entry.time, entry.page) for entry in entries})
    _merge(entries, pages, counters)

    guard.start_day(now)
    goals = _Goals()
    picks = []
    viewed: dict[tuple[int, str], int] = {}
    for (time, page), rows in pages.items():
        clicks_before = clicks_after = 0
        for row in rows.values():
            if row.state.clicked or row.state.outside:
                clicks_before += row.before.clicks
                clicks_after += row.state.clicks
        for slot, row in rows.items():
            if not row.served or not (row.changed or clicks_after != clicks_before):
                continue
            if slot not in slots:
                slots |= _Slots({slot}, now)
                if slot not in slots:
                    continue
            site, shift, usual_goal = slots[slot]
            served = Served.parse(row.served)
            pick = PickDelta(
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
            _add_positions(pick, row, guard, counters)
            picks.append(pick)
            for delta in pick.positions:
                viewed[site, delta.article] = row.client

    if refused := refused_ids(viewed, guard, now):
        for pick in picks:
            for index, delta in enumerate(pick.positions):
                if (pick.site, delta.article) in refused:
                    pick.positions[index] = delta._replace(article="", muted=True)
                    counters[pick.site, "unknown_over_cap"] += delta.added.views
    raw_picks.save(pages)
    return picks
