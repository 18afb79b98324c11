"""Sends changed objects from a thread, and tries again until Abovefold has them."""

import atexit
import logging
import os
import threading
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

from django.db import connections

from abovefold_client.client import BATCH, Client
from abovefold_client.django.conf import get_client
from abovefold_client.django.sources import Source
from abovefold_client.records import Article

LONGEST_PAUSE = 15
ROUNDS = 3

log = logging.getLogger("abovefold")


def _without(article: Article, faulty: Collection[str]) -> Article:
    return Article(**{k: v for k, v in vars(article).items() if k == "id" or k not in faulty})


def deliver(client: Client, source: Source[Any], pks: Collection[object]) -> dict[str, object]:
    """Returns the faults of the articles that did not arrive whole, by id.

    Another process may send a newer state first, so what changed during the call is sent again.
    """
    sent = source.articles(pks)
    faults: dict[str, object] = {
        source.id(pk): "its source raised an error" for pk in pks if source.id(pk) not in sent
    }
    due = list(sent.values())
    for _ in range(ROUNDS):
        refused = client.put_articles(due)
        faults |= refused
        # An odd picture or tag must not keep a new title or embargo from arriving.
        client.put_articles(_without(sent[one], fields) for one, fields in refused.items())
        current = source.articles(pks)
        if not (due := [article for one, article in current.items() if article != sent.get(one)]):
            break
        sent = current
    return faults


class Outbox:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._waiting: dict[tuple[Source[Any], object], object] = {}  # to a mark of its last change
        self._news = threading.Condition()
        self._added = threading.Event()
        self._running = False

    def add(self, source: Source[Any], pks: Iterable[object]) -> None:
        keys = [(source, pk) for pk in pks]
        with self._news:
            for key in keys:
                self._waiting.pop(key, None)  # the newest goes last, and is sent first
                self._waiting[key] = object()
            self._added.set()
            if keys and not self._running:
                threading.Thread(target=self._run, name="abovefold-outbox", daemon=True).start()
                self._running = True

    def _run(self) -> None:
        pause = 1
        while True:
            with self._news:
                self._added.clear()
                if not (batch := dict(islice(reversed(self._waiting.items()), BATCH))):
                    self._running = False
                    return
            if self._send(batch):
                pause = 1
            else:
                self._added.wait(pause)  # a new change is tried at once
                pause = min(2 * pause, LONGEST_PAUSE)

    def _send(self, batch: dict[tuple[Source[Any], object], object]) -> bool:
        client, whole = get_client(), True
        for source in {source for source, _ in batch}:
            pks = [pk for owner, pk in batch if owner is source]
            try:
                for article, fault in (deliver(client, source, pks) if client else {}).items():
                    log.error("Abovefold did not get %s whole: %s", article, fault)
            except Exception as error:
                log.warning("Changes will be sent to Abovefold later. %r", error)
                whole = False
                continue
            finally:
                connections.close_all()
            with self._news:
                for pk in pks:
                    if self._waiting[source, pk] is batch[source, pk]:
                        del self._waiting[source, pk]
                self._news.notify_all()
        return whole

    def flush(self, timeout: float = 3) -> bool:
        """Wait while changes keep going out, but `timeout` at most for each batch of them."""
        with self._news:
            self._added.set()
            while self._waiting:
                if not self._news.wait(timeout):
                    text = "%d changes have not reached Abovefold. abovefold_backfill sends them."
                    log.warning(text, len(self._waiting))
                    return False
            return True


outbox = Outbox()
flush = outbox.flush
atexit.register(flush)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=outbox.clear)  # the thread stays with the parent
