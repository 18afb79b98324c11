import resource
import socket
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from experiments.runtime import processes
from tests.harness.server import Server

pytestmark = pytest.mark.once


def test_keep_alive_outlasts_load_balancers(monkeypatch):
    monkeypatch.setattr(processes, "Granian", granian := Mock())
    monkeypatch.setattr(resource, "setrlimit", Mock())
    processes.web("127.0.0.1", 0, 1, Mock())
    assert granian.call_args.kwargs["http1_settings"].header_read_timeout > 600_000


@pytest.mark.slow
def test_idle_and_unfinished_requests_do_not_use_up_a_workers_files(tmp_path):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
        server = stack.enter_context(Server(tmp_path, workers=1))
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
        for _ in range(400):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            client.sendall(b"GET /livez HTTP/1.1\r\n")
        assert server.request("GET", "/accounts/login/").status == 200
