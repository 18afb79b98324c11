import time
from concurrent.futures import ThreadPoolExecutor

from experiments.engine.relevance.features import PageView
from experiments.serving import snapshot
from experiments.serving.snapshot import SiteSnapshot


def test_a_burst_of_picks_builds_each_plan_once(node, monkeypatch):
    node.put_articles(5)
    node.sync()
    loaded, now, built = snapshot.current.sites[node.site.pk], time.time(), []
    site, slot = SiteSnapshot(loaded.config, loaded.state), loaded.config.slots["top"]
    pool = site.pool(slot, None, now)

    def slowed(name):
        make = getattr(snapshot, name)

        def build(*arguments):
            built.append(name)
            time.sleep(0.05)
            return make(*arguments)

        monkeypatch.setattr(snapshot, name, build)

    def draws(_):
        sampler = site.sampler(pool, slot.range_buckets[0], 0, now)
        return site.draws((sampler,), PageView())[sampler]

    slowed("SlotSampler")
    slowed("PageRanker")
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(draws, range(8)))) == 1
    assert built == ["SlotSampler", "PageRanker"]
