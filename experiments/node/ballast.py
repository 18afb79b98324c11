"""Disk space that is held back, so that a takedown can still be published on a full disk."""

import contextlib
import shutil

from django.conf import settings

from experiments.events.spool import SPARE_BYTES

BYTES = SPARE_BYTES // 2  # too little for the spool to take once it is set free


def trim() -> None:
    """Drop the ballast when the disk is nearly full, and take it on again when there is room."""
    path = settings.DATA_DIR / "ballast"
    free = shutil.disk_usage(settings.DATA_DIR).free
    if free < BYTES:
        path.unlink(missing_ok=True)
    elif free > 2 * SPARE_BYTES and not path.exists():
        with contextlib.suppress(OSError):
            path.write_bytes(bytes(BYTES))
