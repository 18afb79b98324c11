"""Celery's broker where there is no Redis: a file for each message, in the data directory.

The files are named and encoded as by kombu's `filesystem` transport, which reads messages and
routing tables while they are written. Here a message appears whole or not at all. No routing
table is stored, since Celery sends each task straight to its queue.
"""

import logging
import time
import uuid
from collections import deque
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.exceptions import OperationalError
from kombu.transport import virtual
from kombu.utils import json

ABANDONED_SECONDS = 3600

log = logging.getLogger(__name__)


def _folder() -> Path:
    return settings.DATA_DIR / "broker"


def _waiting(queue: str) -> list[Path]:
    """Oldest first: a name starts with a time."""
    return sorted(_folder().glob(f"*.{queue}.msg"), key=lambda path: (len(path.name), path.name))


class Channel(virtual.Channel):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._listed: dict[str, deque[Path]] = {}  # so that a backlog is listed only once

    def _put(self, queue: str, message: Any, **options: Any) -> None:
        draft = _folder() / f"{time.time_ns()}_{uuid.uuid4()}.draft"
        try:
            _folder().mkdir(mode=0o700, exist_ok=True)
            draft.write_bytes(json.dumps(message).encode())
            draft.rename(draft.with_suffix(f".{queue}.msg"))
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise OperationalError(f"Cannot queue a task: {error}") from error

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """It writes nothing, so that a full disk does not stop the tasks that wait."""
        paths = self._listed[queue] = self._listed.get(queue) or deque(_waiting(queue))
        while paths:
            path = paths.popleft()
            try:
                content = path.read_bytes()
                path.unlink()  # succeeds for only one worker
            except OSError:
                continue
            try:
                message = json.loads(content)
                self.Message(message, channel=self)
            except Exception:
                log.warning("Dropped a damaged message from the %s queue", queue)
            else:
                return message
        raise Empty

    def _new_queue(self, queue: str, **options: Any) -> None:
        """Clear away what killed writers have left."""
        for draft in _folder().glob("*.draft"):
            with suppress(OSError):
                if draft.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    draft.unlink()

    def _size(self, queue: str) -> int:
        return len(_waiting(queue))

    def _purge(self, queue: str) -> int:
        paths = _waiting(queue)
        for path in paths:
            path.unlink(missing_ok=True)
        return len(paths)


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "embedded"

    def drain_events(self, connection: Any, timeout: float | None = None, **more: Any) -> None:
        # A worker acknowledges only between these waits, and takes no more until it has.
        if not all(channel.qos.can_consume() for channel in self.channels or ()):
            timeout = 0.05
        super().drain_events(connection, timeout)
