"""Shrinks a script as it is served, so that the source can stay readable without a build step."""

import re
from collections import Counter
from itertools import chain, product
from string import ascii_letters

import rjsmin

_PRIVATE_NAME = re.compile(r"(?<![\w$])_[A-Za-z]\w*")


def minify(source: str) -> str:
    """Drop comments and spaces, and shorten every name that starts with an underscore.

    Each such name is replaced everywhere by a word that the script does not otherwise hold,
    so no knowledge of scopes is needed.
    """
    script = rjsmin.jsmin(source)
    taken = set(re.findall(r"[\w$]+", script))
    words = chain(ascii_letters, map("".join, product("_", ascii_letters)))
    free = (word for word in words if word not in taken)
    short = {name: next(free) for name, _ in Counter(_PRIVATE_NAME.findall(script)).most_common()}
    return _PRIVATE_NAME.sub(lambda match: short[match[0]], script)
