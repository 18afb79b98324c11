"""Whether a site's readers come from addresses of their own, as the drains have lately found."""

from django.db.models import Sum

from experiments.models import HealthCount

# Health counters of page views, by what the site's typical client looked like at the time.
OWN, SHARED = "own_address", "shared_address"
MEMORY_SECONDS = 12 * 3600  # longer than a small site's night
MIN_PAGES = 100  # fewer say little, and may be somebody trying the site out


def clients_told_apart(site: int, now: float) -> bool:
    """By the last whole minute with readers. False while that is unknown."""
    recent = HealthCount.objects.filter(site_id=site, name__in=(OWN, SHARED))
    minutes = recent.filter(time__range=(now - MEMORY_SECONDS, now - 60))
    latest = minutes.order_by("-time", "-count").values_list("name", flat=True).first()
    return latest == OWN


def mostly_shared(site: int, now: float) -> bool:
    """Whether editors should hear that, in the last hour, readers could not be told apart."""
    recent = HealthCount.objects.filter(site_id=site, name__in=(OWN, SHARED))
    pages = dict(recent.filter(time__gte=now - 3600).values_list("name").annotate(Sum("count")))
    return bool(pages.get(SHARED, 0) >= max(MIN_PAGES, pages.get(OWN, 0)))
