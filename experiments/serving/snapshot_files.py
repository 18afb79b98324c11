"""The snapshot on the node's disk, which outlives restarts and database outages.

These pickles are a private cache in the data directory: the publisher rewrites them at start.
"""

import pickle
from pathlib import Path
from typing import Any

from django.conf import settings

FRAMES = "frames"


def path(name: str) -> Path:
    return settings.DATA_DIR / "snapshot" / name


def edition_name(site: int) -> str:
    return f"edition-{site}"


def write(name: str, value: Any) -> None:
    draft = path(f"{name}.new")
    draft.parent.mkdir(mode=0o700, exist_ok=True)
    draft.write_bytes(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    draft.replace(path(name))


def read(name: str) -> Any:
    return pickle.loads(path(name).read_bytes())
