import base64
import uuid

import pytest

from newsroom.readers import looks_random

pytestmark = pytest.mark.once


def test_random_ids_look_random(rng):
    for _ in range(100):
        data = rng.randbytes(32)
        random_uuid = uuid.UUID(bytes=data[:16], version=4)
        for reader in (
            "-".join(str(rng.getrandbits(32)) for _ in range(4)),  # the snippet's
            *(str(random_uuid), str(random_uuid).upper(), random_uuid.hex, f"user_{random_uuid}"),
            *(data.hex(), data[:16].hex(), base64.b64encode(data).decode()),
            base64.urlsafe_b64encode(data[:16]).decode().rstrip("="),
        ):
            assert looks_random(reader), reader


@pytest.mark.parametrize(
    "reader",
    [
        *("sub-1002", "1002", "1-2-3-4", "1002".zfill(32), "3ea".zfill(40), "9876543210" * 4),
        *("0000000000-0000000000-0000000000-0000001002", "GA1.2.1234567890.1700000000"),
        *("ada@news.example", "Ada.Lovelace1815.Byron52@News9.example", "Åsa" * 12),
        *("premium-subscriber-london-0001002", "PremiumSubscriberAccount1002", "aB3" * 12),
        "c232ab00-9414-11ec-b3c8-9f6bdeced846",  # UUIDs from a time
        "1ec9414c-232a-6b00-b3c8-9f6bdeced846",
        "017F22E2-79B0-7CC3-98C4-DC0C0C07398F",
        str(uuid.uuid5(uuid.NAMESPACE_URL, "ada@news.example")),
        "5d1c7e9a-3b42-4f68-8a17-000000001002",
        "5d1c7e9a-3b42-4f68-8a17-c09e2b6d41f3-1002",  # one UUID for all, and a counter
        "65a1f0c2e4b0a93d7c18f2b6",  # MongoDB's: a time and a counter
        base64.b64encode(b"ada.lovelace@news.example").decode(),
        b"ada.lovelace@news.example".hex(),
    ],
)
def test_ids_that_can_be_guessed_do_not(reader):
    assert not looks_random(reader)
