"""Numbers as people spell them: 1,234.5 or 1.234,5 or 1 234, (12), 12-, 3.5% and €12."""

import math
import re
import unicodedata

from newsroom.tables.errors import Ambiguous

_SPACED = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_SIGNS = str.maketrans("\u2212\u066b\u066c", "-.,")  # a true minus, and Arabic's marks
_CURRENCY = re.compile(r" ?[$¢£¥\u0e3f\u20a0-\u20c0] ?")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_FORMS = {
    ".": re.compile(r"(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})?(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}(\.\d{3})+)?(,\d*)?([eE][-+]?\d+)?"),
}


def _bare(text: str) -> tuple[str, float]:
    """The digits and marks alone, and what the sign and a percent sign divide them by."""
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    text = _SPACED.sub("", _CURRENCY.sub("", text).strip())
    divisor = 1.0
    if text.endswith("%"):
        text, divisor = text[:-1].rstrip(), 100.0
    if text.startswith("(") and text.endswith(")"):
        return text[1:-1], -divisor
    if text.startswith("-"):
        return text[1:], -divisor
    if text.endswith("-"):
        return text[:-1], -divisor
    return text.removeprefix("+"), divisor


def decimal_mark(text: str) -> str | None:
    """The decimal mark that this value proves its column to use, if it proves one."""
    digits, _ = _bare(text)
    marks = [mark for mark, form in _FORMS.items() if form.fullmatch(digits)]
    return marks[0] if len(marks) == 1 else None


def parse_number(text: str, decimal: str | None = None) -> float:
    """Raises ValueError for what is no number, and Ambiguous for 1,234 without a `decimal`."""
    digits, divisor = _bare(text)
    if decimal is None and _EITHER.fullmatch(digits):
        raise Ambiguous
    for mark in decimal or ".,":
        if _FORMS[mark].fullmatch(digits):
            plain = digits.replace("," if mark == "." else ".", "").replace(",", ".")
            if math.isfinite(value := float(plain) / divisor):
                return value
    raise ValueError(text)
