"""An article's key: four bytes that stand for its id in arrays and files. They are stored."""

from collections.abc import Collection
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint32]


def article_key(article: str) -> int:
    return crc32(article.encode("utf-8", "replace"))


def keys_of(articles: Collection[str]) -> Keys:
    return np.fromiter(map(article_key, articles), np.uint32, len(articles))


def find(keys: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.intp]:
    """Places among sorted keys. What is missing gets the place after the last."""
    places = keys.searchsorted(wanted)
    if len(keys):
        places[keys.take(places, mode="clip") != wanted] = len(keys)
    return places
