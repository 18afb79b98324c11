"""Beat's scheduler. Each app lists its periodic tasks as `SCHEDULE` in its `tasks` module.

When each task was last sent is kept in a file, so that a nightly task is made up for if beat was
down at its hour. Beat runs on whether or not that file can be read or written.
"""

import json
import logging
import time
from contextlib import suppress
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from celery.beat import Scheduler

log = logging.getLogger(__name__)


class AppScheduler(Scheduler):
    def __init__(self, *args: Any, schedule_filename: str, **options: Any) -> None:
        self.path = Path(f"{schedule_filename}.json")
        super().__init__(*args, **options)

    def setup_schedule(self) -> None:
        for module in self.app.conf.imports:
            for task, when in import_module(module).SCHEDULE.items():
                self.add(name=task, task=task, schedule=when, last_run_at=self._last_sent(task))

    def _last_sent(self, task: str) -> datetime:
        now = time.time()
        try:
            sent = json.loads(self.path.read_bytes()).get(task, now)
            return datetime.fromtimestamp(min(sent, now), UTC)  # the clock may have been ahead
        except Exception:
            # A damaged file, or Celery's own dbm files: the task may be overdue, and is safe to
            # run twice. With no file at all, this is the first start.
            has_run = any(self.path.parent.glob(f"{self.path.stem}*"))
            return datetime.fromtimestamp(now - 2 * 86400 * has_run, UTC)

    def sync(self) -> None:
        sent = {
            task: entry.last_run_at.timestamp()
            for task, entry in self.schedule.items()
            if entry.last_run_at
        }
        draft = self.path.with_suffix(".new")
        try:
            draft.write_text(json.dumps(sent))
            draft.replace(self.path)
        except OSError as error:
            log.warning("Beat cannot save its schedule: %s", error)
            with suppress(OSError):
                draft.unlink()
