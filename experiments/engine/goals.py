"""What a slot counts as success."""

from dataclasses import dataclass

GOALS = ("clicks", "engaged", "weighted")


@dataclass(frozen=True, slots=True)
class Goal:
    kind: str = "clicks"
    engaged_seconds: float = 15.0  # a shorter visit is a bounce
    click_weight: float = 1.0
    minute_weight: float = 1.0
    bounce_penalty: float = 1.0
    max_seconds: float = 300.0  # so that one forgotten tab cannot crown a story

    def reward(self, seconds: float) -> float:
        """The worth of one click that was followed by `seconds` of reading."""
        if self.kind == "clicks":
            return 1.0
        engaged = seconds >= self.engaged_seconds
        if self.kind == "engaged":
            return float(engaged)
        minutes = min(seconds, self.max_seconds) / 60
        penalty = 0.0 if engaged else self.bounce_penalty
        return self.click_weight + self.minute_weight * minutes - penalty
