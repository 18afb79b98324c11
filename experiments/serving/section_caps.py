"""The rules that cap a section's places in one slot."""

from itertools import count

from experiments.serving.catalogue import Candidate
from experiments.serving.site_config import RuleSpec
from newsroom.slot_filters import label

MAX_CACHED = 1024


class SectionCaps(dict[int, int]):
    """From a tally of places to the mask of candidates whose sections it fills.

    A tally is the sum of the placed articles' steps, and has a byte for each section.
    A named section counts every article in it. "Each section" goes by the main one, or a
    category that a CMS gives to nearly all would fill up at once.
    """

    def __init__(self, rules: list[RuleSpec], candidates: list[Candidate]) -> None:
        self._named = {label("sections", r.section) if r.section else 0: r.value for r in rules}
        self._each = self._named.pop(0, None)
        self._candidates = candidates
        self._shifts = count(0, 8)
        self._sections: dict[int, tuple[int, float, int]] = {}  # shift, cap and mask
        self.steps: dict[str, int] = {}  # those worked out so far, by article

    def __missing__(self, tally: int) -> int:
        full = 0
        for shift, most, mask in [*self._sections.values()]:
            if (places := tally >> shift & 255) and places >= most:
                full |= mask
        if len(self) < MAX_CACHED:
            self[tally] = full
        return full

    def step(self, article: Candidate) -> int:
        if article.id not in self.steps:
            caps = {name: most for name, most in self._named.items() if name in article.labels}
            if self._each is not None and article.story.section:
                caps.setdefault(label("sections", article.story.section), self._each)
            for name, most in caps.items():
                if name not in self._sections:
                    self._sections.setdefault(name, (next(self._shifts), most, self._mask(name)))
            self.steps[article.id] = sum([1 << self._sections[name][0] for name in caps])
        return self.steps[article.id]

    def _mask(self, section: int) -> int:
        named = section in self._named
        return sum(
            [
                1 << index
                for index, candidate in enumerate(self._candidates)
                if section in candidate.labels
                and (named or label("sections", candidate.story.section) == section)
            ]
        )
