"""Bounded load from wrk on loopback."""

import json
import subprocess
import tempfile
from typing import NamedTuple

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
