import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from experiments.engine.relevance.features import PageView
from experiments.serving import plan_cache, snapshot
from experiments.serving.plan_cache import STEADY_USES
from experiments.serving.snapshot import SiteSnapshot


@pytest.fixture
def built(monkeypatch):
    """The names of the samplers and rankers made so far. Each takes a while."""
    names = []

    def note(name):
        make = getattr(plan_cache, name)

        def build(*arguments):
            names.append(name)
            time.sleep(0.02)
            return make(*arguments)

        monkeypatch.setattr(plan_cache, name, build)

    note("SlotSampler")
    note("PageRanker")
    return names


@pytest.fixture
def busy(node, time_machine, monkeypatch):
    """A node with one list in steady use and one asked for once, on a clock that stands."""
    time_machine.move_to(time.time(), tick=False)
    node.put_articles(5)
    node.put_slot(holdout=0)
    node.sync()
    for _ in range(STEADY_USES + 1):
        node.report(node.pick(candidates="a0,a1,a2"), "click")
    node.pick(candidates="a3,a4")
    refresh = snapshot.refresh
    monkeypatch.setattr(snapshot, "refresh", lambda: refresh(prepare_seconds=60))
    return node


def test_a_burst_of_picks_builds_each_plan_once(node, built):
    node.put_articles(5)
    node.sync()
    loaded, now = snapshot.current.sites[node.site.pk], time.time()
    site, slot = SiteSnapshot(loaded.config, loaded.state), loaded.config.slots["top"]
    pool = site.pool(slot, None, now)

    def draws(_):
        sampler = site.plans.sampler(pool, slot.range_buckets[0], 0, now)
        return site.plans.draws((sampler,), PageView())[sampler]

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(draws, range(8)))) == 1
    assert built == ["SlotSampler", "PageRanker"]


def test_a_new_state_comes_with_the_plans_in_steady_use(busy, built):
    before = snapshot.current.sites[busy.site.pk]
    busy.sync()
    assert snapshot.current.sites[busy.site.pk].state.beliefs != before.state.beliefs
    assert built == ["SlotSampler", "PageRanker"]
    busy.pick(candidates="a0,a1,a2")
    assert len(built) == 2


def test_a_takedown_waits_for_no_plan(busy, built):
    assert busy.cms("DELETE", "articles/a0").status == 204
    busy.sync()
    assert not built
    assert busy.pick(candidates="a0,a1,a2")["withdrawn"] == ["a0"]
