"""deploy/alerts.yaml under `promtool test rules`."""

import json
import subprocess

import pytest

from tests.harness.services import ROOT

pytestmark = pytest.mark.once

WELL = {
    "up": "1x20",
    "abovefold_disk_free_bytes": "5000000000x20",
    "abovefold_snapshot_age_seconds": "1x20",
    "abovefold_drain_age_seconds": "1x20",
    "abovefold_spool_backlog_bytes": "0x20",
    'abovefold_task_lag_seconds queue="quick"': "5x20",
    'abovefold_task_lag_seconds queue="slow"': "600x20",
}
DIES = {
    name: "1x4 0x15" if name == "up" else values[:-2] + "4 stale" for name, values in WELL.items()
}
NEVER = "1x4 " + "Inf " * 16
EVENTS = 'abovefold_events_total site="1" type="view"'


def refusals(site, reason):
    return f'abovefold_refusals_total site="{site}" reason="{reason}"'


def node(series, instance="a", job="abovefold"):
    """Samples are a minute apart."""
    return [
        {"series": f"{name}{{{','.join(labels)}}}", "values": values.strip()}
        for key, values in series.items()
        for name, *labels in [[*key.split(), f'job="{job}"', f'instance="{instance}"']]
    ]


def well_but(changes):
    return node(WELL | changes)


CASES = {
    "idle": (node(WELL), []),
    "one node dies": (node(WELL) + node(DIES, "b"), ["NodeDown"]),
    "one never starts": (node(WELL) + node({"up": "0x20"}, "b"), ["NodeDown"]),
    "one dies in another job": (node(WELL) + node(DIES, "b", "web"), ["NodeDown"]),
    "another program dies": (node(WELL) + node({"up": "0x20"}, "b", "mail"), []),
    "the only node dies": (node(DIES), ["NodeDown", "NoNodes"]),
    "nothing is scraped": ([], ["NoNodes"]),
    "a node is starting": (well_but({"abovefold_snapshot_age_seconds": "1x14 Inf"}), []),
    "no snapshot": (well_but({"abovefold_snapshot_age_seconds": NEVER}), ["SnapshotStale"]),
    "a backlog": (well_but({"abovefold_spool_backlog_bytes": "200000000x20"}), ["DrainStuck"]),
    "a full disk": (well_but({"abovefold_disk_free_bytes": "0x20"}), ["DiskLow"]),
    "no beat": (well_but({'abovefold_task_lag_seconds queue="quick"': "0+60x20"}), ["TasksLate"]),
    "no slow worker": (well_but({'abovefold_task_lag_seconds queue="slow"': NEVER}), ["TasksLate"]),
    "no drain": (
        well_but(
            {
                "abovefold_drain_age_seconds": NEVER,
                'abovefold_task_lag_seconds queue="quick"': NEVER,
            }
        ),
        ["DrainStuck"],
    ),
    "every key is wrong": (well_but({refusals(0, "bad_key"): "0+9x20"}), ["ReadersRefused"]),
    "every origin is wrong": (well_but({refusals(1, "origin"): "0+9x20"}), ["ReadersRefused"]),
    "events have stopped": (
        well_but({EVENTS: "50x20", refusals(1, "not_kept"): "0+9x20"}),
        ["ReadersRefused"],
    ),
    "a tenth is refused": (
        well_but({EVENTS: "0+90x20", refusals(1, "expired"): "0+10x20"}),
        ["ReadersRefused"],
    ),
    "a small site is refused": (
        well_but({EVENTS: "0+9000x20", refusals(2, "origin"): "0+9x20"}),
        ["ReadersRefused"],
    ),
    "a few are refused": (
        well_but(
            {EVENTS: "0+900x20", refusals(0, "bad_key"): "0+9x20", refusals(1, "expired"): "0+9x20"}
        ),
        [],
    ),
    "one refusal at night": (well_but({refusals(0, "bad_key"): "1x10 2x9"}), []),
    "only crawlers": (well_but({refusals(1, "crawler"): "0+9x20"}), []),
}


@pytest.mark.slow
def test_each_fault_fires_its_alerts_and_no_other(tmp_path, installed):
    tests = [
        {
            "name": name,
            "interval": "1m",
            "input_series": series,
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "15m",
                    "exp_samples": [
                        {"labels": f'{{alertname="Abovefold{alert}"}}', "value": 1}
                        for alert in alerts
                    ],
                }
            ],
        }
        for name, (series, alerts) in CASES.items()
    ]
    plan = tmp_path / "tests.json"
    plan.write_text(json.dumps({"rule_files": [str(ROOT / "deploy/alerts.yaml")], "tests": tests}))
    command = [installed("promtool"), "test", "rules", plan]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
