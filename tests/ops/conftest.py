import tempfile
from pathlib import Path

import pytest

from benchmarks.services import Missing, Postgres


@pytest.fixture
def own_postgres():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o711)
        try:
            postgres = Postgres(Path(name))
        except Missing as reason:
            pytest.skip(str(reason))
        try:
            postgres.start()
            yield postgres
        finally:
            postgres.stop()
