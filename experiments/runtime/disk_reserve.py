"""Disk space that is held back, so that a takedown can still be published on a full disk."""

import contextlib
import os
import shutil
from pathlib import Path

from django.conf import settings

from experiments.core.spool import SPARE_BYTES

BYTES = SPARE_BYTES // 2  # too little for the spool to take once it is set free
PIECE = 2**19


def _path() -> Path:
    return settings.DATA_DIR / "ballast"  # the name in existing data directories


def _size() -> int:
    return _path().stat().st_size if _path().exists() else 0


def reserve() -> None:
    if _size() < BYTES and shutil.disk_usage(settings.DATA_DIR).free > 2 * SPARE_BYTES:
        with contextlib.suppress(OSError):
            _path().write_bytes(os.urandom(BYTES))  # zeros take no room where a disk compresses


def release() -> bool:
    """A piece at a time, since whatever filled the disk may still be writing."""
    if size := _size():
        os.truncate(_path(), max(size - PIECE, 0))
    return size > 0
