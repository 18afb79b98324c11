"""Text as search compares it: without case, accents or punctuation."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.db import models

if TYPE_CHECKING:
    TextField = models.TextField[str | None, str | None]
else:
    TextField = models.TextField

# Letters that Unicode does not decompose, and marks that stand inside a word.
_SPECIAL = dict(zip("łøđðħ\u0131", "loddhi", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
_SPECIAL |= dict.fromkeys("'.`\u00b4\u2018\u2019\u02bb\u02bc\u2032\u05f3\u05f4\u0640", "")


@lru_cache(20_000)
def _fold_character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if (plain := unicodedata.normalize("NFKD", character).casefold()) != character:
        return "".join(map(_fold_character, plain))
    category = unicodedata.category(character)
    if unicodedata.combining(character) or category == "Cf":
        return ""
    return " " if category[0] == "P" or category in ("Cc", "Cs") else character


def fold(text: str) -> str:
    """Folded text is stored, so a change here needs a migration that folds it again."""
    return " ".join(unicodedata.normalize("NFC", "".join(map(_fold_character, text))).split())


def caseless(label: str) -> str:
    """What a section, tag or author is compared by. Accents count, but not the dot of an i.

    Turkish pairs its dotted and dotless i otherwise than other languages, and a CMS may use either
    rule, so all four are one letter.
    """
    if label.isascii():
        return label.lower()
    lower = unicodedata.normalize("NFD", label).casefold().replace("\u0131", "i")
    return unicodedata.normalize("NFC", lower.replace("i\u0307", "i"))


def distinct(labels: Iterable[str]) -> list[str]:
    """Trimmed, without blanks, and each in its first spelling."""
    first: dict[str, str] = {}
    for label in filter(None, map(str.strip, labels)):
        first.setdefault(caseless(label), label)
    return list(first.values())


class FoldedField(TextField):
    """Another field's text, folded whenever the row is saved or bulk-created."""

    def __init__(self, source: str, max_bytes: int, **options: Any) -> None:
        self.source, self.max_bytes = source, max_bytes
        super().__init__(**options)

    def deconstruct(self) -> Any:
        name, path, _, options = super().deconstruct()
        return name, path, [self.source, self.max_bytes], options

    def folded(self, text: str) -> str:
        return fold(text).encode()[: self.max_bytes].decode(errors="ignore")

    def pre_save(self, model_instance: models.Model, add: bool) -> str:
        return self.folded(getattr(model_instance, self.source))
