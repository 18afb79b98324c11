"""What a node's processes leave in files for /metrics, which must answer without the database."""

import contextlib
import shutil
from pathlib import Path
from typing import Any

import orjson
from django.conf import settings


def _directory() -> Path:
    return settings.DATA_DIR / "notes"


def write(name: str, value: Any) -> None:
    with contextlib.suppress(OSError):  # a full disk shows in a metric of its own
        _directory().mkdir(mode=0o700, exist_ok=True)
        draft = _directory() / f"{name}.new"
        draft.write_bytes(orjson.dumps(value))
        draft.replace(draft.with_suffix(".json"))


def read(pattern: str) -> list[Any]:
    found = []
    for path in _directory().glob(f"{pattern}.json"):
        with contextlib.suppress(OSError, ValueError):
            found.append(orjson.loads(path.read_bytes()))
    return found


def clear() -> None:
    shutil.rmtree(_directory(), ignore_errors=True)
