"""The rules that make an article's id from an entry."""

import re
from hashlib import blake2b
from urllib.parse import unquote

from newsroom.models.feeds import IdSource

ID_PARTS = ("guid", "article__url", "article__title", "number")  # of a FeedEntry, for `id_by`
_HOST = re.compile(r"^\w+://[^/?]*")
_DATE = re.compile(r"(?<!\d)(19|20)\d\d([-/]?[01]\d[-/]?[0-3]\d)?(?!\d)")
_NUMBER = re.compile(r"(?<!\d)\d{4,}+")
_AMID_WORDS = re.compile(r"[^\W\d][-_]\d{4,5}[-_][^\W\d]")
_GROUPING = re.compile(r"(?<=\d)[,.'’\s](?=\d)")


def id_by(rule: str, guid: str, url: str, title: str, number: str = "") -> str:
    if rule == IdSource.URL:
        return url or guid
    found = ""
    if rule == IdSource.NUMBER:
        numeric = guid if guid.isdecimal() else ""
        found = number or numeric or number_in(guid, title) or number_in(url, title)
    elif rule == IdSource.SLUG:
        last = _path(url).rstrip("/").rpartition("/")[2]
        found = re.sub(r"\.(s?html?|php|aspx?)$", "", unquote(last))
    return found or guid or url


def _path(address: str) -> str:
    return re.split(r"[?#]", _HOST.sub("", address))[0]


def number_in(address: str, title: str) -> str:
    """An id parameter, else the longest number that is no date and no part of the headline."""
    if parameter := re.search(r"[?&](?:p|id)=(\d+)", address):
        return parameter[1]
    path = _AMID_WORDS.sub("-", _DATE.sub("", unquote(_path(address))))
    # A number between slashes is an id, whatever the headline says.
    said = set(_NUMBER.findall(f"{title} | {_GROUPING.sub('', title)}")) - set(path.split("/"))
    return max((n for n in reversed(_NUMBER.findall(path)) if n not in said), key=len, default="")


def is_address(cms_id: str) -> bool:
    """Such an id is a feed's guid or link. A CMS has shorter ones."""
    return cms_id.startswith(("http://", "https://", "tag:", "urn:"))


def digest_of(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=7).digest())
