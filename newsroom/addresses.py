"""Recognising one address in its several spellings."""

import re
import unicodedata
from hashlib import blake2b
from urllib.parse import unquote

from ada_url import normalize_url

_PARTS = re.compile(r"https?://(?:[^/]*@)?([^/]*)([^?#]*)\??([^#]*)#?(.*)")
# Escaped, these mean something else than they do bare.
_DELIMITERS = re.compile(r"%(2[356BF]|3[DF])", re.IGNORECASE)
_TRACKING = re.compile(r"(utm_[a-z_]+|fbclid|gclid|msclkid|mc_cid|mc_eid)(=|$)")


def _unescaped(part: str) -> str:
    if "%" not in part:
        return part
    kept = _DELIMITERS.sub(lambda match: f"%25{match[1].upper()}", part)
    return unicodedata.normalize("NFC", unquote(kept, errors="surrogateescape"))


def address_key(url: str) -> str:
    """The same for addresses that lead to one page, and empty for what is no web address.

    Beyond what a browser normalises, it ignores escapes, the scheme, a last slash, the order of
    parameters, and those that only track a campaign.
    """
    try:
        parts = _PARTS.fullmatch(normalize_url(url))
    except ValueError:
        return ""
    if not parts:
        return ""
    host, path, query, fragment = parts.groups()
    pairs = [_unescaped(pair) for pair in query.replace("+", " ").split("&") if pair]
    pairs = sorted((p for p in pairs if not _TRACKING.match(p)), key=lambda p: p.partition("=")[0])
    path = _unescaped(path).removesuffix("/")
    return f"{host.removesuffix('.')}{path}?{'&'.join(pairs)}#{_unescaped(fragment)}"


def address_digest(url: str) -> int | None:
    """Digests are stored, so a change to the key needs a migration that computes them again."""
    if not (key := address_key(url)):
        return None
    digest = blake2b(key.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def lookup_digests(url: str) -> list[int]:
    """In order. A fragment may name a story of its own, or only a place on the page."""
    spellings = dict.fromkeys([url, url.partition("#")[0]])
    return [digest for digest in map(address_digest, spellings) if digest is not None]
