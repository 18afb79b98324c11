"""Servers of a benchmark's own, on loopback. Each stops only the processes that it started."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psycopg2

from tests.harness.api import eventually
from tests.harness.server import free_port

ROOT = Path(__file__).resolve().parents[2]


class Missing(Exception):
    """This machine cannot do what is asked."""


def program(name: str) -> str:
    usual = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))), "/usr/sbin"]
    if found := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *usual])):
        return found
    raise Missing(f"{name} is not installed")


def certify(directory: Path) -> Path:
    """Write `privkey.pem`, and return a certificate for 127.0.0.1 that is its own authority."""
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=abovefold"
    command += " -keyout privkey.pem -out fullchain.pem -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *command.split()], cwd=directory, check=True, capture_output=True
    )
    return directory / "fullchain.pem"


def has_ipv6() -> bool:
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


def family(pid: int) -> list[int]:
    """A process and all its descendants."""
    children: list[int] = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, path.read_text().split())
    return [pid, *(member for child in children for member in family(child))]


class Service:
    stop_signal = signal.SIGTERM

    def __init__(self, log: Path, command: Sequence[Any], **options: Any) -> None:
        self.log = log
        self.command = [str(word) for word in command]
        self.options = {"cwd": ROOT, **options}
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, process_group=0, **self.options
            )

    def pids(self) -> list[int]:
        return family(self.process.pid) if self.process and self.process.poll() is None else []

    def signal_all(self, number: int) -> None:
        for pid in self.pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self) -> None:
        self.signal_all(signal.SIGKILL)
        if self.process:
            self.process.wait()

    def stop(self) -> None:
        if self.process:
            self.signal_all(signal.SIGCONT)
            self.process.send_signal(self.stop_signal)
            try:
                self.process.wait(60)
            finally:
                self.kill()


class Postgres(Service):
    stop_signal = signal.SIGINT  # a fast shutdown

    def __init__(self, directory: Path) -> None:
        """Others must be able to enter `directory`: PostgreSQL refuses to run as root."""
        data, port = directory / "postgres", free_port()
        data.mkdir(mode=0o700)
        options: dict[str, Any] = {"cwd": data}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(data, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid}
        create = [program("initdb"), "-Atrust", "-Upostgres", "-EUTF8", "--no-sync", str(data)]
        subprocess.run(create, check=True, capture_output=True, **options)
        command = [program("postgres"), "-D", data, "-p", port, "-h", "127.0.0.1", "-k", ""]
        super().__init__(directory / "postgres.log", command, **options)
        self.url = f"postgres://postgres@127.0.0.1:{port}/postgres"

    def start(self) -> None:
        super().start()

        def answers() -> bool:
            with contextlib.suppress(psycopg2.OperationalError):
                return bool(self.query("SELECT 1"))
            return False

        eventually(answers, 60)

    def query(self, statement: str, *values: Any) -> list[tuple[Any, ...]]:
        with contextlib.closing(psycopg2.connect(self.url)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else []


class Redis(Service):
    def __init__(self, directory: Path) -> None:
        port = free_port()
        command = [program("redis-server"), "--port", port, "--bind", "127.0.0.1", "--save", ""]
        super().__init__(directory / "redis.log", command, cwd=directory)
        self.url = f"redis://127.0.0.1:{port}/0"
