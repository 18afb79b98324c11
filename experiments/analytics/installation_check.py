"""One finding on the Installation page."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal

LISTED = 10
HealthCounts = defaultdict[str, Counter[str]]  # by name, then detail


@dataclass(frozen=True)
class Check:
    name: str
    title: str
    state: Literal["good", "waiting", "warn", "bad"]
    finding: str
    advice: str = ""
    missing: list[str] = field(default_factory=list)  # origins or slots that could be added
    id_rule: str = ""  # that would give the feeds’ stories the ids on the pages
