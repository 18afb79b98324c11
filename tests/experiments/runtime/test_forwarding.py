import http.client
import io
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from experiments.runtime import concurrency_limit, forwarding
from newsroom import limits
from tests.harness import usage
from tests.harness.api import eventually

pytestmark = pytest.mark.once


def call(application, body=b"", **environ):
    started, stream = [], io.BytesIO(body)
    reply = application({"wsgi.input": stream, **environ}, lambda *head: started.extend(head))
    return int(started[0][:3]), b"".join(reply), stream.tell()


def forwarded_to(application):
    there, here = forwarding.open_channel()
    answer = forwarding.answer_forwarded
    threading.Thread(target=answer, args=(here, application), daemon=True).start()
    return forwarding.forwarder(there)


def echo(environ, start_response):
    start_response("201 Created", [])
    return [environ["HTTP_NAME"].encode("latin-1"), environ["wsgi.input"].read(int(environ["N"]))]


@pytest.mark.parametrize("size", [0, 1, 3_000_000])
def test_a_request_and_its_reply_arrive_whole(size):
    body = os.urandom(size)
    reply = call(forwarded_to(echo), body, HTTP_NAME="\xff\r\n", N=str(size + 1))
    assert reply == (201, b"\xff\r\n" + body, size)


def test_a_body_that_is_refused_is_not_read():
    assert call(forwarded_to(echo), bytes(3_000_000), HTTP_NAME="no", N="0") == (201, b"no", 0)


def test_a_failure_is_logged_and_costs_only_its_own_request(caplog):
    application = forwarded_to(echo)
    assert call(application)[0] == 503
    eventually(lambda: "HTTP_NAME" in caplog.text)
    assert call(application, HTTP_NAME="", N="0")[0] == 201


def test_hung_requests_never_take_every_thread(monkeypatch):
    monkeypatch.setattr(concurrency_limit, "STALL_SECONDS", 0.2)
    inside, release = [], threading.Event()

    def hang(environ, start_response):
        inside.append(1)
        release.wait(30)
        start_response("200 OK", [])
        return []

    application = concurrency_limit.limit_concurrency(hang)
    with ThreadPoolExecutor(concurrency_limit.THREADS) as threads:
        hung = [threads.submit(call, application) for _ in range(concurrency_limit.MAX_INSIDE)]
        eventually(lambda: len(inside) == concurrency_limit.MAX_INSIDE)
        later = [threads.submit(call, application) for _ in range(50)]
        assert {request.result(20)[0] for request in later} == {503}
        release.set()
        assert {request.result()[0] for request in hung} == {200}
    assert call(application)[0] == 200


def test_a_burst_waits_its_turn_while_requests_finish():
    def slow(environ, start_response):
        time.sleep(0.01)
        start_response("200 OK", [])
        return []

    application = concurrency_limit.limit_concurrency(forwarded_to(slow))
    with ThreadPoolExecutor(concurrency_limit.THREADS) as threads:
        assert {reply[0] for reply in threads.map(call, [application] * 200)} == {200}


def test_readers_need_no_dashboard_worker_and_the_cms_waits_for_the_next(server):
    victim = usage.processes(server.directory)["dashboard 1"]
    os.kill(victim, signal.SIGSTOP)
    with ThreadPoolExecutor(1) as cms:
        try:
            waiting = cms.submit(server.cms, "PUT", "slots/later", {})
            assert server.picks().status == server.request("GET", "/abovefold.js").status == 200
            assert not waiting.done()
        finally:
            os.kill(victim, signal.SIGKILL)
        assert waiting.result().status == 201


@pytest.mark.parametrize("path", ["/abovefold.js", "/static/admin/css/base.css"])
def test_head_and_conditional_requests_keep_their_meaning(server, path):
    whole, head = server.request("GET", path), server.request("HEAD", path)
    assert (head.body, head.headers["content-length"]) == (b"", str(len(whole.body)))
    known = {"If-None-Match": whole.headers["etag"]}
    assert server.request("GET", path, headers=known).status == 304
    assert server.request("DELETE", path).status == 405


def test_chunked_oversized_and_abandoned_bodies(server):
    key = {"Authorization": f"Bearer {server.secret_key}", "Content-Type": "application/json"}

    def put(body, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
        connection.request("PUT", "/api/v1/slots/odd", body, key | headers)
        return closing(connection)

    with put(iter([b'{"size"', b":3}"])) as chunked:
        assert b'"size":3' in chunked.getresponse().read()
    with put(bytes(limits.CMS_BYTES + 1)) as oversized:
        assert oversized.getresponse().status == 413
    for _ in range(3 * concurrency_limit.THREADS):
        with put(b'{"size":4', **{"Content-Length": "99"}):
            time.sleep(0.01)
    assert server.cms("GET", "slots/odd").json["size"] == 3
