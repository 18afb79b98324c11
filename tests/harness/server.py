"""A real `abovefold serve` on loopback, on a data directory and database of its own."""

import http.client
import json
import os
import secrets
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import redis

from tests.harness.api import ORIGIN, Api, Reply, eventually

CHECKOUT = Path(__file__).resolve().parents[2]
SHARED = CHECKOUT.parent / "shared"
MANAGE = [sys.executable, str(CHECKOUT / "manage.py")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _administer(url, statement):
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        connection.cursor().execute(statement)


@cache
def _migrated_sqlite():
    """Migrating takes most of a server's set-up."""
    with tempfile.TemporaryDirectory() as folder:
        Server(folder, DATABASE_URL="").run("migrate")
        with closing(sqlite3.connect(f"{folder}/abovefold.sqlite3")) as database:
            return database.serialize()


class Server(Api):
    """Follows DATABASE_URL and REDIS_URL. Keywords are environment variables; "" unsets one.

    As a context manager it sets up a site (`account` has the reply) and serves it.
    """

    def __init__(self, directory, workers=2, origins=(ORIGIN,), **variables):
        self.directory = Path(directory)
        self.workers = workers
        self.origins = origins
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.directory / "serve.log"
        self.process = None
        self._local = threading.local()
        self._database = None
        self.environment = {
            **os.environ,
            "DJANGO_SETTINGS_MODULE": "newsroom.settings",
            "ABOVEFOLD_DATA_DIR": str(self.directory),
            "ABOVEFOLD_RATE_LIMIT": "100000000",
            **variables,
        }
        if (url := os.environ.get("DATABASE_URL")) and "DATABASE_URL" not in variables:
            self._parent, self._database = url, f"abovefold_{secrets.token_hex(6)}"
            _administer(url, f"CREATE DATABASE {self._database}")
            own = urlsplit(url)._replace(path=f"/{self._database}")
            self.environment["DATABASE_URL"] = own.geturl()

    def run(self, *arguments, check=True):
        """Run an `abovefold` command on this server's data."""
        command = [*MANAGE, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr
        return done

    def setup(self):
        database = self.directory / "abovefold.sqlite3"
        if not self.environment.get("DATABASE_URL") and not database.exists():
            self.directory.mkdir(mode=0o700, exist_ok=True)
            database.write_bytes(_migrated_sqlite())
        origins = [f"--origin={origin}" for origin in self.origins]
        self.account = json.loads(
            self.run("setup", "--site=The Example", *origins, "--json").stdout
        )
        self.public_key, self.secret_key = self.account["public_key"], self.account["secret_key"]

    def start(self):
        """`process` leads a process group that holds the whole node."""
        command = [*MANAGE, "serve", f"--port={self.port}", f"--workers={self.workers}"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.environment, stdout=log, stderr=log, process_group=0
            )

        def ready():
            if self.process.poll() is not None:
                raise RuntimeError(self.log.read_text())
            return all(self._fresh("/healthz") == 200 for _ in range(8 * self.workers))

        eventually(ready, 90)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(60)
            self.process = None

    @contextmanager
    def celery(self):
        """With Redis, `serve` leaves the worker and beat to the operator. This runs them."""
        processes = []
        if url := self.environment.get("REDIS_URL"):
            redis.Redis.from_url(url).delete("quick", "slow")  # other servers' leftovers
            command = [sys.executable, "-m", "celery", "-A", "newsroom.celery", "--quiet"]
            schedule = tempfile.mkdtemp(dir=self.directory)
            processes = [
                subprocess.Popen([*command, *role], env=self.environment, cwd=CHECKOUT)
                for role in (
                    ["worker", "-Qquick,slow", "-Pthreads", "-c3"],
                    ["beat", f"--schedule={schedule}/schedule"],
                )
            ]
        try:
            yield
        finally:
            for process in processes:
                process.kill()
                process.wait()

    def _fresh(self, path):
        self._local.connection = None
        return self.request("GET", path).status

    def send(self, method, target, body, headers):
        """Over one kept connection a thread."""
        while True:
            kept = getattr(self._local, "connection", None)
            connection = kept or http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
            self._local.connection = None
            try:
                connection.request(method, target, body, headers)
                response = connection.getresponse()
                content = response.read()
            except ConnectionError:
                if kept:
                    continue
                raise
            self._local.connection = connection
            return Reply(response.status, {k.lower(): v for k, v in response.getheaders()}, content)

    def __enter__(self):
        try:
            self.setup()
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *details):
        self.close()

    def close(self):
        if self.process:  # an orderly stop takes seconds
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        if self._database:
            _administer(self._parent, f"DROP DATABASE {self._database} WITH (FORCE)")
