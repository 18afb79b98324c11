import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from experiments.runtime import spare_threads
from experiments.runtime.spare_threads import SpareThreads

pytestmark = pytest.mark.once


@pytest.fixture
def clock(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(spare_threads, "monotonic", lambda: now[0])
    return now


def from_another_thread(spare):
    with ThreadPoolExecutor(1) as other:
        return other.submit(spare.reply, b"{}").result()


@pytest.mark.parametrize("cause", ["a forwarded request", "the working thread is held up"])
def test_a_spare_thread_answers_and_then_rests_until_it_is_needed(clock, cause):
    spare = SpareThreads()
    assert spare.reply(b"1") == [b"1"] and spare.reply(b"2") == [b"2"]
    reply = from_another_thread(spare)
    assert list(reply) == [b"{}"]
    (resting := threading.Thread(target=reply.close, daemon=True)).start()
    resting.join(0.03)
    assert resting.is_alive()
    if cause == "a forwarded request":
        spare.hand_over()
    else:
        clock[0] += 2 * spare_threads.BUSY
    resting.join(30)
    assert not resting.is_alive()
    assert from_another_thread(spare) == [b"{}"]
