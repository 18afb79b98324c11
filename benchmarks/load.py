"""Bounded load on loopback: as much as a server takes, from wrk, or at a set rate."""

import gc
import json
import random
import select
import socket
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

CONNECTIONS = 16
_REPORT = """
function done(summary, latency)
  local e = summary.errors
  print(string.format("[%d, %f, %f, %d]", summary.requests, summary.duration / 1e6,
    latency:percentile(99) / 1000, e.status + e.connect + e.timeout))
end
"""


class Load(NamedTuple):
    requests: int
    seconds: float
    p99_ms: float
    errors: int

    @property
    def rate(self):
        return self.requests / self.seconds


@contextmanager
def in_background(job, turns, pause):
    """Calls `job` with each of `turns`, after a pause each, until the block ends."""
    done = threading.Event()

    def work():
        for turn in turns:
            if done.wait(pause):
                return
            job(turn)

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        try:
            yield
        finally:
            done.set()
        working.result()


def wrk(url, seconds, script="", headers=None):
    """`script` is Lua for wrk. Any reply but a 2xx fails the run."""
    options = [f"-H{name}: {value}" for name, value in (headers or {}).items()]
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as file:
        file.write(script + _REPORT)
        file.flush()
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", f"-s{file.name}", *options]
        output = subprocess.check_output([*command, url], text=True)
    load = Load(*json.loads(output.splitlines()[-1]))
    if load.errors:
        raise RuntimeError(f"{load.errors} of {load.requests} requests failed: {url}")
    return load


def paced(urls, rate, seconds, headers, connections=64):
    """Poisson arrivals, each timed from when it was due, so that a stall counts for all it delays.

    Each reply must be a JSON object.
    """
    fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    parts = [*map(urlsplit, urls)]
    requests = [
        f"GET {url.path}?{url.query} HTTP/1.1\r\nHost: {url.netloc}\r\n{fields}\r\n".encode()
        for url in parts
    ]
    with ExitStack() as stack:
        gc.disable()  # a collection here takes 50 ms, which would count against the server
        stack.callback(gc.enable)
        address = parts[0].hostname, parts[0].port
        idle = [stack.enter_context(socket.create_connection(address)) for _ in range(connections)]
        waiting, delays = {}, []  # by connection: when it was due, and the reply so far
        due = time.perf_counter()
        end = due + seconds
        while waiting or due < end:
            while idle and due <= min(time.perf_counter(), end):
                (connection := idle.pop()).sendall(random.choice(requests))
                waiting[connection] = due, b""
                due += random.expovariate(rate)
            pause = max(due - time.perf_counter(), 0) if idle and due < end else 1
            for connection in select.select(waiting, [], [], pause)[0]:
                since, reply = waiting.pop(connection)
                reply += (more := connection.recv(1 << 16))
                if not more or not reply.startswith(b"HTTP/1.1 200"):
                    raise RuntimeError(f"A request failed: {reply[:300]}")
                if reply.endswith(b"}") and reply.count(b"{") == reply.count(b"}"):
                    delays.append(time.perf_counter() - since)
                    idle.append(connection)
                else:
                    waiting[connection] = since, reply
    return Load(len(delays), seconds, 1000 * sorted(delays)[len(delays) * 99 // 100], 0)
