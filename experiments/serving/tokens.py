"""Tokens: a format byte, then a fixed head and a body under AES-SIV, in URL-safe base64.

AES-SIV takes no nonce, so workers and nodes have none to repeat. It gives equal texts equal tokens,
but a head that names a reader also has a random page-view id.
"""

import binascii
import struct
from hashlib import blake2b
from hmac import compare_digest
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from pybase64 import b64encode_as_string

from newsroom import limits

# The head's first byte. A new sampler gets a new number.
PICK = 1  # the body is a Served
VISIT = 2  # the body is an article's id
REFERENCE = (
    3  # no body or reader: it travels to the article's page and carries reading time and credit
)
UNCOUNTED = 4  # given to crawlers
ORDER = 5  # a cached order, which counts nothing itself

NO_SLOT = 0  # in the tokens of a page's variants
_LIVES = {REFERENCE: limits.REFERENCE_SECONDS, ORDER: 30 * 86400}

CLOCK_SKEW = 300
_ENCRYPTED = b"\x05"  # version 0.1's tokens start with their kind
_HEAD = struct.Struct("<BIqIq")
_OLD_TAG = 12
_FROM_URL = bytes.maketrans(b"-_+/", b"+/!!")


class Token(NamedTuple):
    kind: int
    time: int
    page: int
    slot: int
    reader: int
    body: bytes


class BadToken(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason  # as the health counters name it


class Signer:
    def __init__(self, keys: list[tuple[bytes, float]]) -> None:
        self._keys = [
            (AESSIV(blake2b(key=key, person=b"tokens").digest()), key, until) for key, until in keys
        ]
        self._encrypt = self._keys[0][0].encrypt

    def sign(self, kind: int, time: int, page: int, slot: int, reader: int, body: bytes) -> str:
        """Only the body's length shows. Pad it with NULs, which `verify` takes off."""
        sealed = self._encrypt(_HEAD.pack(kind, time, page, slot, reader) + body, None)
        return b64encode_as_string(_ENCRYPTED + sealed, b"-_").rstrip("=")

    def verify(self, text: str, now: float, for_conversion: bool = False) -> Token:
        """A conversion's caller judges the token's age, and a replaced key serves it longer."""
        try:
            padded = text.encode().translate(_FROM_URL) + b"=" * (-len(text) % 4)
            raw = binascii.a2b_base64(padded, strict_mode=True)
        except ValueError:
            raise BadToken("bad_token") from None
        data = self._open(raw, now - for_conversion * limits.CONVERSION_DAYS * 86400)
        kind, time, page, slot, reader = _HEAD.unpack_from(data)
        life = _LIVES.get(kind, limits.TOKEN_SECONDS)
        if not time - CLOCK_SKEW <= now <= (now if for_conversion else time + life):
            raise BadToken("expired")
        return Token(kind, time, page, slot, reader, data[_HEAD.size :].rstrip(b"\0"))

    def _open(self, raw: bytes, now: float) -> bytes:
        for cipher, key, until in self._keys:
            if now >= until or len(raw) <= _HEAD.size:
                continue
            if raw.startswith(_ENCRYPTED):
                try:
                    return cipher.decrypt(raw[1:], None)
                except InvalidTag:
                    continue
            data, tag = raw[:-_OLD_TAG], raw[-_OLD_TAG:]  # version 0.1's were only signed
            if compare_digest(blake2b(data, key=key, digest_size=_OLD_TAG).digest(), tag):
                return data
        raise BadToken("bad_token")
