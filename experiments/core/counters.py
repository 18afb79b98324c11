"""Health counts, gathered in a web worker and spooled once a second.

| name              | detail     | counts                                                  |
|-------------------|------------|---------------------------------------------------------|
| pick              | slot       | answers to anyone but crawlers                          |
| crawler           |            | pages answered to crawlers                              |
| event             | type       | accepted events, repeats included                       |
| refused           | reason     | refused events and requests                             |
| origin            | the origin | requests refused for their origin                       |
| unknown_slot      | its name   | picks asked of a slot that does not exist               |
| fallback          | slot:cause | pages that kept the editors' order                      |
| untrusted_proxy   |            | requests with a forwarded header that was ignored       |
| duplicate         |            | reports that added nothing (by the drain)               |
| replayed          |            | reports of one pick from a second client (by the drain) |
| muted             |            | views and clicks not learned from (by the drain)        |
| unknown_over_cap  |            | views of unknown ids past the cap (by the drain)        |
| damaged           |            | spool records that could not be read (by the drain)     |
| slot_deleted      |            | reports for a slot that is gone (by the drain)          |
"""

import time
from collections import Counter, defaultdict

from experiments.core import spool
from experiments.core.spool_entries import CandidatesEntry, CounterEntry, Entry

# The public can invent details and candidate sets, so a worker reports only so many.
FREE_TEXT = ("origin", "unknown_slot")
FREE_DETAILS_AN_HOUR = 50
SETS_A_MINUTE = 600

_counts: defaultdict[tuple[int, str, str], int] = defaultdict(int)
_flushed: Counter[tuple[int, str, str]] = Counter()
_free_details: set[tuple[int, str]] = set()
_sets_seen: set[tuple[int, int]] = set()
_sets_due: list[CandidatesEntry] = []
_minute = 0


def add(site: int, name: str, detail: str = "", count: int = 1) -> None:
    _counts[site, name, detail] += count


def add_free_text(site: int, name: str, text: str) -> None:
    detail = text[:100] if text.isprintable() else "other"
    if (site, detail) not in _free_details and len(_free_details) >= FREE_DETAILS_AN_HOUR:
        detail = "other"
    _free_details.add((site, detail))
    add(site, name, detail)


def used_candidates(slot: int, digest: int, ids: list[str], offered: bool) -> None:
    if (slot, digest) not in _sets_seen and len(_sets_seen) < SETS_A_MINUTE:
        _sets_seen.add((slot, digest))
        _sets_due.append(CandidatesEntry(slot, digest, ids, offered, int(time.time())))


def so_far() -> Counter[tuple[int, str, str]]:
    """Since this worker started, but for the names whose details are free text."""
    return _flushed.copy() + Counter(_counts.copy())


def flush() -> None:
    global _counts, _sets_due, _minute
    now = int(time.time())
    if now // 60 != _minute:
        if now // 3600 != _minute // 60:
            _free_details.clear()
        _minute = now // 60
        _sets_seen.clear()
    counts, _counts = _counts, defaultdict(int)
    sets, _sets_due = _sets_due, []
    entries: list[Entry] = [
        CounterEntry(site, now, name, detail, count)
        for (site, name, detail), count in counts.copy().items()
    ]
    entries += sets
    if entries:
        try:
            spool.writer.append(entries)
        except OSError:
            for key, count in counts.items():
                _counts[key] += count
            raise
    for (site, name, detail), count in counts.copy().items():
        if name not in FREE_TEXT:
            _flushed[site, name, detail] += count
