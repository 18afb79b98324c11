"""Mending text that was decoded in the wrong encoding."""

import pytest
from ftfy import fix_encoding

from newsroom.intake.markup import mended

TEXTS = [
    "Früher",
    "voilà le",
    "à la carte",
    "l’été “créée”",
    "Привет",
    "Łódź",
    "œuf, 5 €",
    "日本語",
]


@pytest.mark.parametrize("wrong", ["utf-8", "latin-1", "sloppy-cp1252", "macroman", "cp437"])
def test_looking_only_at_suspect_places_mends_all_that_ftfy_would(wrong):
    for text in TEXTS:
        garbled = text.encode().decode(wrong)
        for sent in (garbled, garbled.replace("\xa0", " "), f"Café: {garbled}, and {text}"):
            assert mended(sent) == fix_encoding(sent).strip()
