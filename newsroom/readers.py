"""Readers' ids: the hashes that are stored in their place, and which ids a browser may claim."""

import base64
import hmac
import re
from hashlib import blake2b

_SNIPPETS = re.compile(r"(?=.{33})[1-9][0-9]{0,9}(?:-[1-9][0-9]{0,9}){3}")  # four 32-bit numbers
_HEX = re.compile(
    r"(?:[a-z]{1,12}[-_:])?"  # a label, such as user_
    r"([0-9a-f]{8}-[0-9a-f]{4}-([0-9a-f])[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}|[0-9a-f]{32,})",
    re.IGNORECASE | re.ASCII,
)
_BASE64 = re.compile(r"(?=.*[a-z])(?=.*[A-Z])([A-Za-z0-9+/_-]{21,})={0,2}")
_RUNS = re.compile(r"[A-Z][a-z]{4,}|[a-z]+|[A-Z]+|[0-9]+")
_TEXT = re.compile(rb"[ -~]*")


# What programs and exports write where there is no reader. Each would make one of thousands.
NO_READER = frozenset(
    {"undefined", "null", "none", "nil", "nan", "false", "[object object]", "\\n", "<na>", "-"}
    | {"n/a", "#n/a", "(null)", "<nil>", "(none)", "(not set)", "anonymous", "anonymoususer"}
    | {"00000000-0000-0000-0000-000000000000"}
)


def hash_reader(key: bytes, reader: str) -> int:
    """0, which stands for "anonymous", if the id is a word for nobody."""
    return 0 if reader.strip().lower() in NO_READER else hash_id(key, reader)


def hash_id(key: bytes, reader: str) -> int:
    """A signed 64-bit number, never 0."""
    digest = blake2b(reader.encode(), key=key, digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True) or 1


def signature_of(reader: str, secret_digest: str) -> str:
    """How a site vouches for an id. The HMAC's key is the part of its secret key that we hold."""
    return hmac.new(secret_digest.encode(), reader.encode(), "sha256").hexdigest()


def looks_random(reader: str) -> bool:
    """Whether an id has the form of 120 or more random bits. So does a hash of anything."""
    if _SNIPPETS.fullmatch(reader):
        return True
    if match := _HEX.fullmatch(reader):
        digits, uuid_version = match[1].replace("-", ""), match[2]
        if uuid_version not in (None, "4") or digits.isdecimal():
            return False
        data = bytes.fromhex(digits[: len(digits) // 2 * 2])
    elif match := _BASE64.fullmatch(reader):
        text = match[1]
        # Random text changes between capitals, small letters and digits more often than words do.
        if len(_RUNS.findall(text)) < max(len(text) // 4, 6):
            return False
        data = base64.urlsafe_b64decode(text[: len(text) // 4 * 4])
    else:
        return False
    # Neither a padded number nor encoded text.
    return len(set(data)) >= 10 and bytes(3) not in data and not _TEXT.fullmatch(data)
