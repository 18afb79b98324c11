"""A real `abovefold demo` on loopback, in a directory of its own."""

import json
import sqlite3
import subprocess
from contextlib import closing

from tests.harness.api import eventually
from tests.harness.server import MANAGE, Server


class Demo(Server):
    def __init__(self, directory):
        super().__init__(directory, DATABASE_URL="postgres://the-demo-must-ignore-this.invalid/x")

    def setup(self):
        """The command does that."""

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*MANAGE, "demo", f"--port={self.port}", "--json"],
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=log,
                process_group=0,
            )
        with self.process.stdout as printed:
            line = printed.readline()
        assert line, self.log.read_text()
        self.account = json.loads(line)
        self.secret_key = self.account["secret_key"]
        eventually(lambda: self._fresh("/healthz") == 200, 90)

    def column(self, query):
        with closing(sqlite3.connect(self.directory / "demo" / "abovefold.sqlite3")) as database:
            return [row[0] for row in database.execute(query)]
