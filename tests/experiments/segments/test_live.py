import time

import numpy as np
import pytest

from newsroom.tables import write_csv
from tests.harness.api import eventually
from tests.harness.archive import archive
from tests.harness.planted_readers import planted_reads
from tests.harness.server import Server


@pytest.mark.slow
def test_a_real_worker_trains_and_the_node_takes_the_table(tmp_path):
    articles = archive(per_section=10)
    reads, _ = planted_reads([a[1] for a in articles], 100, time.time(), np.random.default_rng(0))
    rows = zip(
        reads.readers, (articles[index][0] for index in reads.articles), reads.times, strict=True
    )
    write_csv(tmp_path / "history.csv", ["reader", "article", "time"], rows)
    with Server(tmp_path, workers=1, REDIS_URL="") as server:
        for name, section, text in articles:
            server.put_article(name, section=section, text=text)
        server.run("import_history", tmp_path / "history.csv")
        server.cms("PUT", "segmentations/general", {"segments": 4})
        assert server.cms("POST", "segmentations/general/train").status == 202
        eventually(
            lambda: len(server.cms("GET", "segmentations/general").json["segments"]) == 4, 120
        )
        eventually(lambda: list(tmp_path.glob("segments/*/*.table")))
