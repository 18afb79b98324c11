"""The candidate sets that a web worker has served, on their way to the spool.

Each is reported once a minute. The public can invent them, so only so many are.
"""

import time
from collections import Counter

from experiments.core.spool_entries import CandidatesEntry

SETS_A_MINUTE = 600
OF_ONE_CLIENT = 60  # so that it cannot crowd out the others

_seen: set[tuple[int, int]] = set()
_by_client: Counter[int] = Counter()
_waiting: list[CandidatesEntry] = []
_minute = 0


def is_due(slot: int, digest: int) -> bool:
    return (slot, digest) not in _seen and len(_seen) < SETS_A_MINUTE


def add(entry: CandidatesEntry, limit_client: bool) -> None:
    if not limit_client or _by_client[entry.client] < OF_ONE_CLIENT:
        _by_client[entry.client] += 1
        _seen.add((entry.slot, entry.digest))
        _waiting.append(entry)


def take() -> list[CandidatesEntry]:
    global _waiting, _minute
    if (minute := int(time.time() // 60)) != _minute:
        _minute = minute
        _seen.clear()
        _by_client.clear()
    taken, _waiting = _waiting, []
    return taken
