"""An interval, put into an editor's words."""

from dataclasses import dataclass

from experiments.engine.stats.confidence_sequence import Lift
from experiments.engine.stats.planning import duration

MARGIN = 0.05  # by default, a smaller difference does not matter
SMALL_SHARE = 0.25
LABELS = {
    "better": "Better",
    "worse": "Worse",
    "no_difference": "No meaningful difference",
    "not_yet": "Not yet",
}


@dataclass(frozen=True, slots=True)
class Verdict:
    kind: str
    text: str
    days_to_go: float | None = None

    @property
    def label(self) -> str:
        return LABELS[self.kind]


def kind_of(lift: Lift, margin: float) -> str:
    if lift.differs:
        return "better" if lift.low is not None and lift.low > 0 else "worse"
    if lift.low is not None and lift.high is not None and -margin < lift.low < lift.high < margin:
        return "no_difference"
    return "not_yet"


def finding(kind: str, measure: str = "clicks") -> str:
    """A verdict in two or three words, to start a sentence. Empty unless it found a difference."""
    measure = measure.lower()
    words = {"better": "More", "worse": "Fewer" if measure.endswith("s") else "Less"}
    return f"{words[kind]} {measure.removesuffix(' score')}" if kind in words else ""


def judge(
    lift: Lift,
    *,
    bucket: str,
    control: str,
    margin: float = MARGIN,
    share: float | None = None,
    learns: bool = True,
    days: float | None = None,
    split_ok: bool = True,
) -> Verdict:
    """`share` is the part of the traffic that the bucket had."""
    if not split_ok:
        return Verdict(
            "not_yet",
            "No verdict: the traffic did not split as configured, so the buckets may not hold "
            "the same kind of reader. Look for a cache that replays picks, or for lost events.",
        )
    kind = kind_of(lift, margin)
    if kind in ("better", "worse"):
        size = "" if lift.estimate is None else f"{_percent(abs(lift.estimate))} "
        text = f"{bucket} does {size}{kind} than {control}{range_text(lift)}."
    elif kind == "no_difference":
        text = (
            f"{bucket} and {control} are within {margin * 100:g}% of each other{range_text(lift)}."
        )
    elif lift.high is None:
        text = f"There is too little data to compare {bucket} with {control}."
    else:
        text = f"{bucket} could still be better or worse than {control}{range_text(lift)}."
    if kind != "not_yet":
        days = None
    elif days is not None:
        text += f" At this traffic a verdict should take {duration(days)} from now."
    if share is not None and lift.high is not None:
        text += f" This holds for {bucket} with {_percent(share)} of the traffic."
        if learns and share < SMALL_SHARE:
            text += " A small bucket learns slowly, and may do better with more."
    return Verdict(kind, text, days)


def _percent(value: float, sign: str = "") -> str:
    return f"{value:{sign}.{0 if abs(value) >= 0.095 else 1}%}".replace("-", "−")


def range_text(lift: Lift) -> str:
    if lift.low is None:
        return ""
    if lift.high is None:
        return f" (at worst {_percent(lift.low, '+')})"
    return f" (between {_percent(lift.low, '+')} and {_percent(lift.high, '+')})"
