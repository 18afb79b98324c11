"""Whether the figures can be trusted to be current, and how often pages fell back."""

from django.db.models import Sum

from experiments.models import Heartbeat, Tally
from experiments.serving import snapshot
from newsroom.models import Site

SILENT_SECONDS = 60
BACKLOG_BYTES = 32 * 1024 * 1024
SCHEDULER_SECONDS = 25 * 60  # two missed runs of the ten-minute job
FALLBACK_SECONDS = 900
FALLBACK_SHARE = 0.2
FALLBACK_COUNT = 50


def delays(now: float) -> dict[str, float]:
    """What is behind, and since when: "counting", "backlog", "serving" or "scheduler"."""
    late = {}
    beats = list(Heartbeat.objects.all())
    drains = [beat for beat in beats if beat.name.startswith("drain:")]
    # A node that was retired leaves its last heartbeat behind, so only the newest tells.
    newest = max((beat.time for beat in drains), default=now)
    if newest < now - SILENT_SECONDS:
        late["counting"] = newest
    elif any(b.backlog > BACKLOG_BYTES and b.time > now - SILENT_SECONDS for b in drains):
        late["backlog"] = now
    if snapshot.current and snapshot.current.time < now - SILENT_SECONDS / 2:
        late["serving"] = snapshot.current.time
    for beat in beats:
        if beat.name == "greedy" and beat.time < now - SCHEDULER_SECONDS:
            late["scheduler"] = beat.time
    return late


def high_fallbacks(site: Site, now: float) -> float | None:
    """The share of slots that kept the page's own order in the last 15 minutes, if it is high."""
    rows = Tally.objects.filter(site_id=site.pk, time__gte=now - FALLBACK_SECONDS)
    counts = dict(rows.filter(name__in=["pick", "fallback"]).values_list("name").annotate(Sum("count")))
    fallbacks = counts.get("fallback", 0)
    share = fallbacks / max(counts.get("pick", 0), fallbacks, 1)
    return share if fallbacks >= FALLBACK_COUNT and share >= FALLBACK_SHARE else None
