"""What an action does beyond the obvious, shown before it is confirmed and logged with it.

An action states a consequence at the point where it brings it about. If somebody is reviewing and
has not confirmed it, the whole change is rolled back and they are shown the list. So what they
confirm is what the same code then does, even if a colleague has changed something in between.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from hashlib import blake2b


class Unconfirmed(Exception):
    """Nothing was changed. Repeat the action under `reviewing(token)` to go ahead."""

    def __init__(self, changes: list[str], consequences: list[str], token: str) -> None:
        super().__init__(" ".join(consequences))
        self.changes = changes  # as the audit log would sum them up
        self.consequences, self.token = consequences, token


@dataclass
class _Stated:
    sentences: list[str] = field(default_factory=list)
    logged: int = 0
    changes: list[str] = field(default_factory=list)


_confirmed: ContextVar[str | None] = ContextVar("confirmed", default=None)
_stated: ContextVar[_Stated | None] = ContextVar("stated", default=None)


@contextmanager
def reviewing(token: str | None) -> Iterator[None]:
    """Around a request: "" where nothing is confirmed yet, None where nobody can be asked."""
    before = _confirmed.set(token)
    try:
        yield
    finally:
        _confirmed.reset(before)


@contextmanager
def gathering() -> Iterator[list[str]]:
    """Around one change, inside its transaction. Nested changes are confirmed as one.

    Yields the list in which their summaries gather.
    """
    if outer := _stated.get():
        yield outer.changes
        return
    before = _stated.set(stated := _Stated())
    try:
        yield stated.changes
    finally:
        _stated.reset(before)
    if (token := _confirmed.get()) is not None:
        digests = {blake2b(s.encode(), digest_size=6).hexdigest(): s for s in stated.sentences}
        if not digests.keys() <= (confirmed := set(token.split("."))):
            token = ".".join(sorted(confirmed | {*digests}))
            raise Unconfirmed(stated.changes, list(digests.values()), token)


def consequence(sentence: str) -> None:
    """Call it inside `changing`, before `record`. It must read the same a minute later."""
    stated = _stated.get()
    assert stated, "A consequence belongs inside `changing`."
    stated.sentences.append(sentence)


def with_consequences(summary: str) -> str:
    """For the audit log: a change, and the consequences stated since the last one."""
    stated = _stated.get() or _Stated()
    stated.changes.append(summary)
    new, stated.logged = stated.sentences[stated.logged :], len(stated.sentences)
    return " ".join([f"{summary}.", *new]) if new else summary
