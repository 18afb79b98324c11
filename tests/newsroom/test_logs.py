import json
import logging

import pytest
from django.test import Client

from newsroom.logs import JsonFormatter


def line(message):
    return json.loads(JsonFormatter().format(logging.makeLogRecord({"msg": message})))["message"]


@pytest.mark.once
@pytest.mark.parametrize(
    ("message", "private"),
    [
        ("GET /api/v1/picks?slot=top&reader=ada-17&key=pk_1", "ada-17"),
        ("GET /api/v1/picks?slot=top&signature=c0ffee&key=pk_1", "c0ffee"),
        ("Forbidden: /api/v1/readers/ada-17", "ada-17"),
        ("duplicate key\nDETAIL:  Key (reader)=(1717) already exists.", "1717"),
        ("from 8.8.4.4, again", "8.8.4.4"),
        ("from 2a02:a45f:1::17 again", "a45f"),
        ("no account for ada@news.example", "ada"),
        ("cannot reach redis://:hunter2@cache:6379/0", "hunter2"),
        ("Bearer sk_0123abcd", "0123abcd"),
    ],
)
def test_personal_data_and_secrets_are_hidden(message, private):
    assert private not in line(message)
    assert "[hidden]" in line(message)


@pytest.mark.once
def test_what_an_operator_needs_stays_on_one_line():
    message = 'connection to server at "10.0.0.5", port 5432 failed\nat 06:30:00 \udc80'
    assert line(message) == message.replace("\udc80", "?")


def test_a_failed_request_is_logged_by_its_route(node, caplog, monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError(" ".join(["ada-17", "203.0.113.9", node.pick()["token"]]))

    monkeypatch.setattr("experiments.core.rest.SiteView.initial", fail)
    caplog.handler.setFormatter(JsonFormatter())
    headers = {"address": "203.0.113.9"}
    assert node.request("GET", "/api/v1/readers/ada-17", headers=headers).status == 500
    entry = json.loads(caplog.text.splitlines()[0])
    assert (entry["method"], entry["status"], entry["level"]) == ("GET", 500, "error")
    assert entry["route"].startswith("/api/v1/readers/<")
    assert entry["exception"].endswith("RuntimeError: [hidden] [hidden] [hidden]")


def test_a_password_link_stays_out_of_the_log(db, caplog):
    caplog.handler.setFormatter(JsonFormatter())
    assert (
        Client(enforce_csrf_checks=True).post("/accounts/password/MQ/é-s3cret/").status_code == 403
    )
    assert "CSRF" in caplog.text
    assert "s3cret" not in caplog.text
