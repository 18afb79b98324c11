"""The product's settings, on a data directory of the test run's own."""

import atexit
import os
import shutil
import tempfile

_directory = tempfile.mkdtemp(prefix="abovefold-test-")
atexit.register(shutil.rmtree, _directory, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("ABOVEFOLD_")]:
    del os.environ[_name]
os.environ["ABOVEFOLD_DATA_DIR"] = _directory

from newsroom.settings import *  # noqa: E402, F403

ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
