"""Finding the words of a text, in any script."""

import html
import re
import unicodedata

from icu4py.breakers import WordBreaker

MAX_CHARACTERS = 20_000  # a text's subject is settled long before; a live blog must not dominate
NOISE = re.compile(r"<[^<>]{0,500}>|https?://[!-~\xa1-\u0dff]+|&?#\d+;|\b(?:quot|nbsp|amp);")
# Hyphenation and joining hints, and the vowel points that Hebrew and Arabic mostly leave out.
_OPTIONAL = re.compile(
    r"[\xad\u200d\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u0652]|\u200c(?<=[\u0900-\u0dff].)"
)
# Python's \w leaves out combining marks, which in Indic scripts are the vowels.
_RUN = re.compile(r"[\w\u0300-\u036f\u0700-\u1cff\ua800-\uabff]+")
_NEEDS_ICU = re.compile(r"[\u0700-\u1cff\u3040-\u9fff\ua800-\uabff\uff66-\uff9f]")
_HAN = re.compile(r"[\u3400-\u9fff]")
_SYLLABIC = re.compile(r"[\u0900-\u0dff\u1200-\u137f\u30a0-\u30ff\uac00-\ud7a3]")


def words_of(text: str) -> list[str]:
    """Chinese, Japanese, Thai and others without spaces are split by ICU's dictionaries."""
    plain = NOISE.sub(" ", html.unescape(text[:MAX_CHARACTERS]))
    plain = unicodedata.normalize("NFC", plain if plain.isascii() else _OPTIONAL.sub("", plain))
    runs = _RUN.findall(plain)
    if not _NEEDS_ICU.search(plain):
        return runs
    return [word for word in WordBreaker(" ".join(runs), "und") if word[0].isalnum()]


def is_word(text: str) -> bool:
    return text.isalpha() or all(unicodedata.category(c)[0] in "LM" for c in text)


def is_long_enough(word: str) -> bool:
    """To carry a subject: three letters, two syllables or one ideograph."""
    return len(word) >= (1 if _HAN.match(word) else 2 if _SYLLABIC.match(word) else 3)


def lower(word: str, language: str) -> str:
    """Python lowers Turkish's dotted capital I to two characters, and its dotless one to i."""
    if language in ("tr", "az"):
        word = word.replace("I", "\u0131")
    return word.replace("\u0130", "i").lower()
