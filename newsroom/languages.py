"""A site's language, as people type it."""

import re

from django.conf.locale import LANG_INFO
from django.core.exceptions import ValidationError

_CODE = re.compile(r"([a-z]{2,3})([-_][a-z0-9]{2,4})?")
_NAMES = {
    str(name).casefold(): code
    for code, info in LANG_INFO.items()
    for name in (info.get("name"), info.get("name_local"))
    if name
} | {"chinese": "zh"}


def has_word_lists(code: str) -> bool:
    """Whether segmentation has stop words or a dictionary for it."""
    import stopwordsiso  # both are slow to import, and seldom needed here
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    base = re.split("[-_]", code.lower())[0]
    return base in SUPPORTED_LANGUAGES or bool(stopwordsiso.has_lang(base))


def language_code(text: str) -> str:
    """ "en" for "English" or "EN", and "nl" for "Nederlands"."""
    typed = text.strip().casefold()
    code = _NAMES.get(typed, typed)
    match = _CODE.fullmatch(code)
    if not match or (len(match[1]) == 3 and code not in LANG_INFO and not has_word_lists(code)):
        raise ValidationError(f"“{text}” is not a language. Give its name, or a code such as en.")
    return code
