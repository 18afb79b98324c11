import time
from functools import lru_cache

from experiments.analytics.offered import offered_ids
from newsroom.celery import app
from newsroom.models import Site

NEXT_IN_LINE = 5  # stories beyond a pool, which enter it as others go


@app.task(name="experiments.analytics.check_due_addresses", expires=5)
def check_due_addresses() -> None:
    """A task for each site, so that a slow host holds up no other."""
    for pk in Site.objects.filter(feeds__isnull=False).values_list("pk", flat=True).distinct():
        check_site_addresses.apply_async((pk,), expires=10)


@app.task(name="experiments.analytics.check_site_addresses")
def check_site_addresses(site_id: int) -> None:
    from newsroom.intake.address_checks import check_addresses

    if site := Site.objects.filter(pk=site_id).first():
        check_addresses(site, lambda: _shown(site, site.revision, int(time.time()) // 60))


@lru_cache(256)
def _shown(site: Site, revision: int, minute: int) -> list[str]:
    """The stories that readers may get: pinned ones first, then those in pools.

    Pools are dear to build, so the answer holds for the `minute` unless the site changes.
    """
    from experiments.serving.config_loader import load_site_config
    from experiments.serving.pools import Pool

    config, now = load_site_config(site), time.time()
    slots = config.slots.values()
    pools = [Pool(config, slot, None, now) for slot in slots]
    return [
        *(pin.article for slot in slots for pin in slot.pins),
        *(cms_id for pool in pools for cms_id in pool.ids),
        *offered_ids(site, now),
        *(story.id for pool in pools for story in pool.reserve[:NEXT_IN_LINE]),
    ]
