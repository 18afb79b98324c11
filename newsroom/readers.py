"""Reader ids are never stored, only these hashes."""

from hashlib import blake2b


def hash_reader(key: bytes, reader: str) -> int:
    """A signed 64-bit number, never 0, which stands for "anonymous"."""
    digest = blake2b(reader.encode(), key=key, digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True) or 1
