"""The settings of a training run. The defaults are those of the Onet paper."""

from collections.abc import Callable
from dataclasses import dataclass

MAX_SEGMENTS = 100
MAX_THEMES = 300
DEFAULT_THEMES = 50

Progress = Callable[[str], None]


def no_progress(message: str) -> None:
    """Ignore progress reports."""


class TooLittleData(Exception):
    """Says, in words for an editor, what is missing."""


@dataclass(frozen=True, slots=True)
class TrainingConfig:
    language: str = "en"
    segments: int = 10
    themes: int | None = None  # None: 50, or fewer for a small archive
    days: int = 14
    train_reads: int = 5
    assign_reads: int = 2
    section: str = ""  # only this section's articles and their reads count
    hot: bool = False  # themes come only from articles that were read
    refine: bool = True  # False keeps the plain bisection, as the paper does

    def themes_for(self, texts: int) -> int:
        if self.themes is not None:
            return min(self.themes, texts)
        return min(DEFAULT_THEMES, max(self.segments, texts // 10, 2), texts)
