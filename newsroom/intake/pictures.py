"""Choosing an entry's picture from all that it links to."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from mimetypes import guess_type
from typing import NamedTuple

from newsroom.intake.document import absolute
from newsroom.intake.markup import html_trees

SMALLEST = 50  # pixels; below are icons and counters
_FURNITURE = re.compile(
    r"gravatar\.com/|/avatars?/|/emoji/|/smilies/|feedburner\.com/~|feedsportal\.com/"
    r"|(pixel|stats)\.(wp|wordpress)\.com/|\.vgwort\.de/|/(pixel|spacer|blank|1x1)\.(gif|png)"
)
_FURNITURE_CLASS = re.compile(r"avatar|emoji|smiley")
_CANDIDATE = re.compile(r"([^\s,]\S*+)\s*+(\d+w|[\d.]+x)?")


class Picture(NamedTuple):
    url: str
    width: int = 0
    height: int = 0
    srcset: str = ""


def pixels(value: object) -> int:
    digits = str(value or "").strip().removesuffix("px")
    return int(digits) if digits.isdecimal() and len(digits) < 7 else 0


def is_image(url: str, declared: str = "") -> bool:
    """By its declared medium or type, else by its name. Many picture services give neither."""
    if not declared or declared.endswith("octet-stream"):
        declared = guess_type(f"x.{re.split('[?#]', url)[0].rpartition('.')[2]}")[0] or "image"
    return declared.lower().startswith("image")


def in_html(html: str, base: str) -> Iterator[Picture]:
    for top in html_trees(html) if "<img" in html.lower() else ():
        for image in top.iter("img"):
            if not _FURNITURE_CLASS.search(image.get("class", "")):
                sizes = _CANDIDATE.findall(image.get("data-srcset") or image.get("srcset") or "")
                names = ("data-src", "data-lazy-src", "src")  # `src` may only hold the place
                url = next(filter(None, map(image.get, names)), sizes[-1][0] if sizes else "")
                srcset = ", ".join(f"{absolute(base, each)} {size}" for each, size in sizes if size)
                width, height = pixels(image.get("width")), pixels(image.get("height"))
                yield Picture(absolute(base, url), width, height, srcset)


def _usable(picture: Picture) -> bool:
    tiny = 0 < picture.width < SMALLEST or 0 < picture.height < SMALLEST
    return picture.url.startswith("http") and not tiny and not _FURNITURE.search(picture.url)


def choose(
    attached: Iterable[Picture], thumbnails: Iterable[Picture], inline: Iterable[Picture]
) -> tuple[str, str]:
    """An address and a srcset: the widest that is attached, else the first in the text."""
    full, small = list(filter(_usable, attached)), list(filter(_usable, thumbnails))
    # One that is attached in full, without a size, is no smaller than its thumbnails.
    sized = full if any(not picture.width for picture in full) else full + small
    widest = sorted(sized, key=lambda picture: -picture.width)
    if not (best := next(chain(widest, filter(_usable, inline)), None)):
        return "", ""
    sizes = {p.width: p.url for p in reversed(widest) if _same_picture(p, best)}
    srcset = ", ".join(f"{sizes[width]} {width}w" for width in sorted(sizes))
    return best.url, best.srcset or (srcset if len(sizes) > 1 else "")


def _same_picture(one: Picture, other: Picture) -> bool:
    """Sizes of one picture have its shape, and its address but for numbers and size names."""
    if not one.width or " " in one.url:
        return False
    shapes = one.width * other.height, one.height * other.width
    return (not all(shapes) or abs(shapes[0] / shapes[1] - 1) < 0.03) and _stem(one) == _stem(other)


def _stem(picture: Picture) -> str:
    sizes = rf"\d+x\d+|(?<!\d)({picture.width}|{picture.height})(?!\d)"
    names = "thumb(nail)?|small|medium|large|full|scaled"
    return re.sub(rf"{sizes}|{names}|\?.*|[-_/]", "", picture.url)
