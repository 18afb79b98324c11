import shutil

from django.conf import settings

LONGEST_RUN = 86400


def remove_temp_files(now: float) -> None:
    """A killed training run leaves files of reader hashes, which erasure does not reach."""
    for pattern in ("segments-*", "reads-*.parquet"):
        for path in settings.DATA_DIR.glob(pattern):
            if path.stat().st_mtime < now - LONGEST_RUN:
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()
