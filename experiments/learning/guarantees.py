from experiments.analytics.guarantee_views import guarantees, views_so_far
from experiments.serving.site_config import SiteConfig


def unmet(config: SiteConfig) -> frozenset[int]:
    """The guarantees whose stories have not had their views yet."""
    rules = guarantees(config).values()
    return frozenset(rule.id for rule in rules if views_so_far(config, rule) < rule.value)
