import os

from experiments.ingest.tasks import expire


def test_a_killed_runs_files_go_after_a_day_and_a_live_runs_stay(node, tmp_path):
    for name in ("segments-killed", "segments-live"):
        (tmp_path / name).mkdir()
    (tmp_path / "reads-killed.parquet").touch()
    for path in tmp_path.glob("*-killed*"):
        os.utime(path, (0, 0))
    expire()
    assert not list(tmp_path.glob("*-killed*")) and (tmp_path / "segments-live").exists()
