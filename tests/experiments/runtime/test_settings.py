import ipaddress
import os
import re
import subprocess

import pytest
from django.core import checks as django_checks
from django.db import connection

from experiments.runtime import checks
from newsroom import proxies
from tests.harness.server import MANAGE
from tests.harness.services import ROOT

PRODUCTION = {
    "ABOVEFOLD_URL": "https://abovefold.example.com",
    "ABOVEFOLD_TRUSTED_PROXIES": "127.0.0.1",
    "ABOVEFOLD_SECRET_KEY": "abcdefghij-" * 6,
    "REDIS_URL": "redis://127.0.0.1/0",
}


def check_deploy(directory, variables):
    """It connects to nothing."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("DATABASE_URL", "REDIS_URL")}
    environment = {**inherited, "ABOVEFOLD_DATA_DIR": str(directory), **variables}
    command = [*MANAGE, "check", "--deploy", "--fail-level=WARNING"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.once
@pytest.mark.parametrize("variables", [{}, PRODUCTION])
def test_check_deploy_is_clean(tmp_path, variables):
    done = check_deploy(tmp_path, variables)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.once
@pytest.mark.parametrize(
    "variables",
    [
        {"ABOVEFOLD_RATE_LIMIT": "many"},
        {"ABOVEFOLD_TRUSTED_PROXIES": "nginx"},
        {"ABOVEFOLD_URL": "abovefold.example.com"},
        {"ABOVEFOLD_ALLOW_PRIVATE_URLS": "perhaps"},
        {"DATABASE_URL": "mysql://127.0.0.1/x"},
        {"DATABASE_URL": "postgres://user:se/cret@127.0.0.1/x"},
    ],
)
def test_a_bad_value_is_named(tmp_path, variables):
    done = check_deploy(tmp_path, variables)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: {next(iter(variables))} ")
    assert "cret" not in done.stderr


@pytest.mark.once
@pytest.mark.parametrize(
    ("changed", "variable", "fix"),
    [
        ({"REDIS_URL": "localhost:6379"}, "", "redis://"),
        ({}, "ABOVEFOLD_RETENTON_DAYS", "ABOVEFOLD_RETENTION_DAYS?"),
        ({}, "ABOVEFOLD_DATABASE_URL", "mean DATABASE_URL?"),
        ({"PUBLIC_URL": "https://a.example"}, "", "Set ABOVEFOLD_TRUSTED_PROXIES"),
        ({"TRUSTED_PROXIES": [ipaddress.ip_network("::/0")]}, "", "only your own proxies"),
        ({"PUBLIC_URL": "http://a.example", "REDIS_URL": "redis://r"}, "", "ABOVEFOLD_SECRET_KEY"),
        ({"METRICS_TOKEN": "abc"}, "", "token_urlsafe"),
        ({"PUBLIC_URL": "http://a.example", "RATE_LIMIT": 10**8}, "", "Unset ABOVEFOLD_RATE_LIMIT"),
    ],
)
def test_each_check_names_its_fix(settings, monkeypatch, changed, variable, fix):
    for name, value in {"REDIS_URL": "", **changed}.items():
        setattr(settings, name, value)
    if variable:
        monkeypatch.setenv(variable, "1")
    (found,) = django_checks.run_checks(tags=["abovefold"], include_deployment_checks=True)
    assert fix in found.hint


def test_the_database_check_finds_unsafe_commits(db):
    postgres = connection.vendor == "postgresql"
    if postgres:
        connection.cursor().execute("SET LOCAL synchronous_commit = off")
    found = checks.check_database(databases=["default"])
    assert [message.id for message in found] == ["abovefold.W009"] * postgres


@pytest.mark.once
def test_every_variable_is_documented_and_known_to_the_checks():
    read = set(re.findall(r'"(ABOVEFOLD_\w+)"', (ROOT / "newsroom" / "settings.py").read_text()))
    read |= set(
        re.findall(r'"(ABOVEFOLD_\w+)"', (ROOT / "newsroom" / "environment.py").read_text())
    )
    documented = re.findall(r"^\| `(ABOVEFOLD_\w+)`", (ROOT / "docs/settings.md").read_text(), re.M)
    assert read == set(documented) == set(checks.VARIABLES)


@pytest.mark.once
@pytest.mark.parametrize(
    ("peer", "forwarded", "client", "scheme"),
    [
        ("203.0.113.9", "198.51.100.1", "203.0.113.9", "http"),
        ("10.0.0.1", "198.51.100.1", "198.51.100.1", "https"),
        ("::ffff:10.0.0.1", "2001:db8::1", "2001:db8::1", "https"),
        ("10.0.0.1", "192.0.2.66, 198.51.100.1, 10.0.0.2", "198.51.100.1", "https"),
        ("10.0.0.1", "10.0.0.7, 198.51.100.1", "198.51.100.1", "https"),
        ("10.0.0.1", "198.51.100.1:50123", "198.51.100.1", "https"),
        ("10.0.0.1", "[2001:db8::1]:50123", "2001:db8::1", "https"),
        ("10.0.0.1", "192.0.2.66, unknown", "10.0.0.1", "https"),
    ],
)
def test_only_configured_proxies_are_believed(settings, peer, forwarded, client, scheme):
    settings.TRUSTED_PROXIES = [ipaddress.ip_network("10.0.0.0/8")]
    proxies.is_proxy.cache_clear()
    environ = {"REMOTE_ADDR": peer, "wsgi.url_scheme": "http", "HTTP_X_FORWARDED_PROTO": "https"}
    environ["HTTP_X_FORWARDED_FOR"] = forwarded
    proxies.unwrap(environ)
    proxies.is_proxy.cache_clear()
    assert (environ["REMOTE_ADDR"], environ["wsgi.url_scheme"]) == (client, scheme)


def test_the_rate_limit_counts_the_client_behind_a_proxy_and_not_a_claim(node, settings):
    settings.TRUSTED_PROXIES = [ipaddress.ip_network("10.0.0.1")]
    settings.RATE_LIMIT = 2
    node.restart()

    def ask(peer, forwarded):
        return node.picks(headers={"address": peer, "X-Forwarded-For": forwarded}).status

    assert [ask("10.0.0.1", f"198.51.100.{n}") for n in range(3)] == [200, 200, 200]
    assert [ask("10.0.0.1", f"192.0.2.{n}, 203.0.113.1") for n in range(3)] == [200, 200, 429]
    assert [ask("203.0.113.2", f"192.0.2.{n}") for n in range(3)] == [200, 200, 429]
    assert [ask("10.0.0.1", f"2001:db8::{n}") for n in range(3)] == [200, 200, 429]
