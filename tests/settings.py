"""The product's settings, on a data directory of the test run's own."""

import atexit
import os
import shutil
import tempfile
from urllib.parse import urlsplit

_directory = tempfile.mkdtemp(prefix="abovefold-test-")
atexit.register(shutil.rmtree, _directory, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("ABOVEFOLD_")]:
    del os.environ[_name]
os.environ["ABOVEFOLD_DATA_DIR"] = _directory
# Parallel test processes must not take each other's tasks.
if os.environ.get("REDIS_URL") and (_worker := os.environ.get("PYTEST_XDIST_WORKER")):
    _redis = urlsplit(os.environ["REDIS_URL"])
    os.environ["REDIS_URL"] = _redis._replace(path=f"/{15 - int(_worker[2:])}").geturl()

from newsroom.settings import *  # noqa: E402, F403

ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
