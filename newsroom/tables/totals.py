"""The rows of totals that spreadsheets and analytics tools add to an export."""

import re
from collections.abc import Sequence
from functools import lru_cache

_TOTAL = (
    r"(?:grand |sub-?|sous-)?tota(?:l|ls|le|les|al|lt|ux)(?: g[eé]n[eé]ral| geral| complessivo)?"
    r"|sum|summ[ae]|suma(?: końcowa)?|gesamt(?:summe|ergebnis)?|ergebnis|insgesamt|eindtotaal"
    r"|razem|celkem|összesen|yhteensä|i alt|(?:genel )?toplam|σύνολο|итого|всего|общий итог|разом"
    r"|合計|総計|合计|总计|總計|합계|총계|कुल|المجموع|الإجمالي|รวม"
)
_WHOLE = re.compile(rf"\W*(?:{_TOTAL}|all|overall)\W*", re.IGNORECASE)
_AT_AN_END = re.compile(rf"^\W*(?:{_TOTAL})(?!\w)|(?<!\w)(?:{_TOTAL})\W*$", re.IGNORECASE)
_FIGURE = re.compile(r"[\d\W]*")


@lru_cache(4096)
def is_total(label: str) -> bool:
    return len(label) < 40 and bool(_WHOLE.fullmatch(label))


@lru_cache(4096)
def mentions_total(label: str) -> bool:
    """Also a subtotal's label, such as "December total"."""
    return is_total(label) or (len(label) < 200 and bool(_AT_AN_END.search(label)))


def is_total_row(cells: Sequence[str]) -> bool:
    """Its first filled cell says so, and the rest are figures."""
    filled = filter(None, cells)
    return is_total(next(filled, "")) and all(map(_FIGURE.fullmatch, filled))


def is_labelled_total(cells: Sequence[str], width: int) -> bool:
    """As Google Analytics writes it, in any language: figures, then a label with no column."""
    only_figures = all(map(_FIGURE.fullmatch, cells[:width])) and not cells[0].strip()
    return len(cells) == width + 1 and only_figures and not _FIGURE.fullmatch(cells[-1])
