"""A large feed as a series of small ones, because a parsed feed takes many times its size."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

from newsroom.intake.document import FeedError

PART_BYTES = 2 * 2**20
WHOLE_BYTES = 100 * 2**20  # of a feed that cannot be split, such as a JSON Feed
_START = re.compile(rb"<(item|entry)[\s>]")


def parts_of(file: BinaryIO) -> Iterator[bytes]:
    """Each part has the document's own beginning and ending around some of its entries."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - PART_BYTES, 0))
    ending = file.read()
    file.seek(0)
    pending = file.read(PART_BYTES)
    first = (
        None if pending[:64].lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in b"{[" else _START.search(pending)
    )
    if size <= PART_BYTES or not first or (end := b"</%b>" % first[1]) not in ending:
        if size > WHOLE_BYTES:
            raise FeedError("The feed is over 100 MB. Use RSS, Atom, CSV or JSON Lines.")
        yield pending + file.read()
        return
    head, pending, tail = (
        pending[: first.start()],
        pending[first.start() :],
        ending.rpartition(end)[2],
    )
    while more := file.read(PART_BYTES):
        if cut := _last_cut(pending, end):
            yield head + pending[:cut] + tail
        pending = pending[cut:] + more
        if len(pending) > 8 * PART_BYTES:
            raise FeedError("The feed holds an entry of over 16 MB.")
    yield head + pending


def _last_cut(text: bytes, end: bytes) -> int:
    """Just after the last closing tag that is not merely quoted, or 0."""
    cut = 0
    quoted = rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|"
    for match in re.finditer(quoted + end, text, re.DOTALL):
        if match[0] == end:
            cut = match.end()
    return cut
