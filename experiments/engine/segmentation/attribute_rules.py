"""Segments that editors define on readers' attributes, as the thesis does for segmented UCB."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Value = str | float | bool
Attributes = Mapping[str, Value]

MAX_RULES, MAX_CONDITIONS = 20, 10
NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
MEDIAN = "median"
OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
CONDITION = re.compile(rf"({NAME.pattern})\s*({'|'.join(OPERATORS)})\s*([^<>=!\s][^<>=]*)")
NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")


def plain(value: Value) -> str | float:
    """One spelling for each value: "28" is 28, and "Female" is "female"."""
    text = str(value).strip().casefold()
    return float(text) if NUMBER.fullmatch(text) else text


@dataclass(frozen=True, slots=True)
class Condition:
    attribute: str
    operator: str
    value: str | float

    def holds(self, attributes: Attributes, medians: Mapping[str, float]) -> bool:
        """Never, if the attribute is missing or is a word where a number is needed."""
        actual = attributes.get(self.attribute)
        wanted = medians.get(self.attribute) if self.value == MEDIAN else self.value
        if actual is None or wanted is None:
            return False
        if self.operator not in ("=", "!=") and isinstance(actual, str):
            return False
        return OPERATORS[self.operator](actual, wanted)


Rule = tuple[Condition, ...]


def parse_rule(text: str, read: Callable[[str], str | float] = plain) -> Rule:
    """Read "gender = female and age <= 28". An empty text takes everybody."""
    if not text.strip():
        return ()
    parts = re.split(r"\s+and\s+", text.strip().casefold())
    if len(parts) > MAX_CONDITIONS:
        raise ValueError(f"A rule has at most {MAX_CONDITIONS} conditions.")
    conditions = []
    for part in parts:
        if not (match := CONDITION.fullmatch(part)):
            raise ValueError(
                f"“{part}” is not a condition. Write, for example, "
                "gender = female and age <= 28, or age <= median."
            )
        condition = Condition(match[1], match[2], read(match[3].strip("\"'“”")))
        is_word = isinstance(condition.value, str) and condition.value != MEDIAN
        if is_word and condition.operator not in ("=", "!="):
            raise ValueError(f"In “{part}”, {match[2]} needs a number or the word median.")
        conditions.append(condition)
    return tuple(conditions)


def median_attributes(rules: Sequence[Rule]) -> set[str]:
    return {c.attribute for rule in rules for c in rule if c.value == MEDIAN}


def first_match(rules: Sequence[Rule], attributes: Attributes, medians: Mapping[str, float]) -> int:
    """The first rule that holds, counted from 1; 0 if none does, or without attributes."""
    for number, rule in enumerate(rules, 1):
        if attributes and all(condition.holds(attributes, medians) for condition in rule):
            return number
    return 0
