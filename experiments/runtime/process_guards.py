"""Keeping a process from holding locks for ever, outliving its parent, or hoarding garbage."""

import ctypes
import gc
import os
import threading
import time
from typing import Any

from django.db.backends.signals import connection_created

# PostgreSQL ends a transaction that is idle this many seconds, and so frees its locks.
DRAIN_IDLE_SECONDS = 10
WEB_IDLE_SECONDS = 30
_M_ARENA_MAX = -8  # from malloc.h


def limit_idle_transactions(seconds: int) -> None:
    def configure(connection: Any, **details: Any) -> None:
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(
                    f"SET idle_in_transaction_session_timeout = '{seconds:d}s'; "
                    f"SET tcp_user_timeout = '{seconds:d}s'"
                )

    connection_created.connect(configure, weak=False)


def exit_with_parent(parent: int | None = None) -> None:
    """End this process when its parent has gone, even by `kill -9`. Nothing is lost by that."""
    parent = parent or os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def share_one_heap() -> None:
    """Or glibc gives each thread a heap, and each grows to the most that it has ever held."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def collect_garbage() -> None:
    """Python puts a full collection off for hours in a process that has imported this much."""
    gc.freeze()  # so that each takes milliseconds
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # glibc keeps what is freed

    def collect() -> None:
        while True:
            time.sleep(60)
            gc.collect()
            if trim:
                trim(0)

    threading.Thread(target=collect, daemon=True).start()
