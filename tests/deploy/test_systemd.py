import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.api import eventually
from tests.harness.services import ROOT, certify

pytestmark = pytest.mark.once

HOME_MODES = {"yes": 0o000, "tmpfs": 0o755}  # of the empty /home that ProtectHome gives a unit
CONNECT = """
import os, sys, psycopg2

if os.geteuid() == 0:  # who may look anywhere
    os.setuid(65534)
assert psycopg2.connect(sys.argv[1]).info.ssl_in_use
"""


def test_the_units_reach_postgresql_over_tls(own_postgres):
    data = Path(own_postgres.options["cwd"])
    for path in (certify(data), data / "privkey.pem"):
        os.chown(path, data.stat().st_uid, -1)
    for setting in ("ssl_cert_file='fullchain.pem'", "ssl_key_file='privkey.pem'", "ssl=on"):
        own_postgres.query(f"ALTER SYSTEM SET {setting}")
    own_postgres.query("SELECT pg_reload_conf()")
    eventually(lambda: own_postgres.query("SHOW ssl") == [("on",)])

    def errors(protection):
        home = data.with_name(f"home-{protection}")
        home.mkdir()
        home.chmod(HOME_MODES[protection])
        command = [sys.executable, "-c", CONNECT, f"{own_postgres.url}?sslmode=require"]
        environment = {**os.environ, "HOME": str(home / "abovefold")}
        return subprocess.run(command, env=environment, capture_output=True, text=True).stderr

    units = "".join(path.read_text() for path in ROOT.glob("deploy/systemd/*.service"))
    (protection,) = set(re.findall(r"^ProtectHome=(.*)", units, re.MULTILINE))
    assert errors(protection) == ""
    assert "Permission denied" in errors("yes")
