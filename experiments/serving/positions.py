"""Which of a page's own cards can stand at which position, without changing the design.

The page sends a mark for each card, which is also that of the position where it stands:
a small letter for its shape, FREE where templates can draw any story, a capital where they can
if the catalogue has its picture, and FIXED where it must not move.
"""

import re
from collections.abc import Container, Iterable, Sequence

from experiments.serving.catalogue import Candidate

FREE, FIXED = "*", "-"
MARKS = re.compile(r"[a-zA-Z*-]*")


def _shape(card: Candidate, mark: str) -> str:
    if mark == FIXED:
        return FIXED + card.id
    return FREE if mark.isupper() and card.image_url else mark.lower()


class Positions:
    def __init__(self, cards: Sequence[Candidate], marks: str, hidden: Container[str]) -> None:
        self.shape_of = {c.id: _shape(c, mark) for c, mark in zip(cards, marks, strict=True)}
        self._cards: dict[str, list[Candidate]] = {shape: [] for shape in self.shape_of.values()}
        for card in cards:
            if card.id not in hidden:
                self._cards[self.shape_of[card.id]].append(card)
        # A hidden card costs its shape the last of its places. A fixed one leaves a gap instead.
        left = {shape: len(members) for shape, members in self._cards.items()}
        self._empty: dict[int, str | None] = {}
        self.shapes: list[str] = []  # of the positions that remain
        for index, (card_id, shape) in enumerate(self.shape_of.items()):
            if left[shape]:
                left[shape] -= 1
                self.shapes.append(shape)
            else:
                self._empty[index] = card_id if shape.startswith(FIXED) else None
        self.uniform = FIXED not in marks and len(set(self.shapes)) <= 1
        self.marks = "" if self.uniform else "".join(s[0] for s in self.shape_of.values())

    def fits(self, card: Candidate, position: int) -> bool:
        return position < len(self.shapes) and self.shape_of[card.id] == self.shapes[position]

    def cards_for(self, position: int) -> list[Candidate]:
        return self._cards[self.shapes[position]]

    def held(self, size: int) -> dict[int, Candidate]:
        """Those of the first positions that only one card can fill."""
        positions = () if self.uniform else range(min(size, len(self.shapes)))
        return {p: cards[0] for p in positions if len(cards := self.cards_for(p)) == 1}

    def layout(self, picks: Iterable[str]) -> list[str | None]:
        """The id for each of the page's places: the picks, then the rest in their order."""
        layout: list[str | None] = [*picks]
        rest = {
            shape: iter([card.id for card in cards if card.id not in layout])
            for shape, cards in self._cards.items()
        }
        layout += [next(rest[shape]) for shape in self.shapes[len(layout) :]]
        for index, card_id in self._empty.items():
            layout.insert(index, card_id)
        return layout
