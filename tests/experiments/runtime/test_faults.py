"""The quicker faults of `python -m benchmarks.faults`, with their waits cut short."""

import pytest

from tests.harness.faults import cluster, run
from tests.harness.faults.catalogue import FAULTS
from tests.harness.services import Missing

pytestmark = [pytest.mark.once, pytest.mark.slow]


@pytest.fixture(scope="module")
def installation():
    try:
        with cluster.running(workers=1) as running:
            yield running, run.prepare(running)
    except Missing as reason:
        pytest.skip(str(reason))


@pytest.mark.parametrize(
    "name", ["drain_killed_in_mid_batch", "postgres_hung", "torn_spool", "rolling_restart"]
)
def test_nothing_is_lost_or_doubled_and_picks_keep_coming(installation, name):
    result = run.run(*installation, FAULTS[name], rate=20, scale=0.1)
    assert result["acknowledged"] > 0
    assert set(run.failures(result)) <= {"takedown"}, result  # that one is timed


def test_nginx_keeps_metrics_private_and_reader_ids_out_of_its_log(installation):
    running, _ = installation
    token = {"Authorization": f"Bearer {running.environment['ABOVEFOLD_METRICS_TOKEN']}"}
    assert running.client.request("GET", "/metrics", headers=token).status == 404
    assert running.client.picks("no-such-slot", reader="ada-17").status == 404
    assert running.client.cms("GET", "readers/ada-17").status == 200
    running.nginx.stop()
    logs = running.logs()
    assert '"path":"/readers/[hidden]"' in logs
    assert "ada-17" not in logs
    for node in running.nodes:
        assert "untrusted_proxy_total" not in node.metrics()
