"""Signed tokens: a fixed head, a body, and a keyed BLAKE2 tag, in URL-safe base64."""

import binascii
import struct
from hashlib import blake2b
from hmac import compare_digest
from typing import NamedTuple

from newsroom import limits

# The first byte. A new sampler gets a new number.
PICK = 1  # the body is a Served
VISIT = 2  # the body is an article's id
REFERENCE = 3  # no body or reader: it travels in a link's fragment and carries only reading time
UNCOUNTED = 4  # given to crawlers

CLOCK_SKEW = 300
_HEAD = struct.Struct("<BIqIq")
_TAG = 12
_TO_URL = bytes.maketrans(b"+/", b"-_")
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
        self._macs = [(blake2b(key=key, digest_size=_TAG), until) for key, until in keys]

    def sign(self, kind: int, time: int, page: int, slot: int, reader: int, body: bytes) -> str:
        data = _HEAD.pack(kind, time, page, slot, reader) + body
        mac = self._macs[0][0].copy()
        mac.update(data)
        encoded = binascii.b2a_base64(data + mac.digest(), newline=False)
        return encoded.translate(_TO_URL, b"=").decode()

    def verify(self, text: str, now: float) -> Token:
        try:
            padded = text.encode().translate(_FROM_URL) + b"=" * (-len(text) % 4)
            raw = binascii.a2b_base64(padded, strict_mode=True)
        except ValueError:
            raise BadToken("bad_token") from None
        data, tag = raw[:-_TAG], raw[-_TAG:]
        for keyed, until in self._macs:
            mac = keyed.copy()
            mac.update(data)
            if compare_digest(mac.digest(), tag) and now < until:
                break
        else:
            raise BadToken("bad_token")
        kind, time, page, slot, reader = _HEAD.unpack_from(data)
        life = limits.REFERENCE_SECONDS if kind == REFERENCE else limits.TOKEN_SECONDS
        if not time - CLOCK_SKEW <= now <= time + life:
            raise BadToken("expired")
        return Token(kind, time, page, slot, reader, data[_HEAD.size :])
