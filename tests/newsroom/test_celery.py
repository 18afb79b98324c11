"""Celery's connection to a Redis that speaks TLS."""

import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from newsroom.celery import _configuration
from tests.harness.api import eventually
from tests.harness.server import free_port
from tests.harness.services import Service, certify

pytestmark = [pytest.mark.once, pytest.mark.slow]


@pytest.fixture
def tls_port(tmp_path, installed):
    installed("openssl")
    port = free_port()
    command = [installed("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--save", ""]
    command += ["--tls-port", port, "--tls-auth-clients", "no", "--tls-key-file", "privkey.pem"]
    redis = Service(
        tmp_path / "log", [*command, "--tls-cert-file", certify(tmp_path)], cwd=tmp_path
    )
    redis.start()
    try:
        eventually(lambda: "Ready to accept" in redis.log.read_text())
        yield port
    finally:
        redis.kill()


def test_rediss_verifies_the_certificate_and_the_host(settings, tls_port, tmp_path, monkeypatch):
    def connect(host, query=""):
        settings.REDIS_URL = f"rediss://{host}:{tls_port}/0?{query}"
        with Celery(set_as_current=False, fixups=[]) as app:
            app.add_defaults(_configuration)
            with app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)

    authority = tmp_path / "fullchain.pem"
    connect("127.0.0.1", f"ssl_ca_certs={authority}")
    connect("127.0.0.1", "ssl_cert_reqs=none")
    for query in ("", "ssl_check_hostname=true"):
        with pytest.raises(OperationalError, match="certificate verify failed"):
            connect("127.0.0.1", query)
    with pytest.raises(OperationalError, match="Hostname mismatch"):
        connect("localhost", f"ssl_ca_certs={authority}")

    monkeypatch.setenv("SSL_CERT_FILE", str(authority))  # as if the system trusted it
    connect("127.0.0.1")
    with pytest.raises(OperationalError, match="Hostname mismatch"):
        connect("localhost")
