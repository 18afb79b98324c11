"""Whether the figures can be trusted to be current, and where pages or policies fell back."""

from django.db.models import Sum

from experiments.models import HealthCount, Heartbeat
from experiments.serving import snapshot
from newsroom.models import Site

SILENT_SECONDS = 75  # a node's clock may be a minute off
RETIRED_SECONDS = 3600  # a node that is silent for longer, while others work, has been retired
SNAPSHOT_SECONDS = 30
BACKLOG_BYTES = 32 * 1024 * 1024
SCHEDULER_SECONDS = {"greedy": 25 * 60, "pulse:quick": 120}
FALLBACK_SECONDS = 900
FALLBACK_SHARE = 0.2
FALLBACK_COUNT = 50
FAILURE_SECONDS = 120


def delays(now: float) -> dict[str, float]:
    """What is behind, and since when: counting, node, backlog, serving or scheduler."""
    late = {}
    beats = {beat.name: beat for beat in Heartbeat.objects.all()}
    drains = [beat for name, beat in beats.items() if name.startswith("drain:")]
    silent = [beat.time for beat in drains if beat.time < now - SILENT_SECONDS]
    if silent and len(silent) == len(drains):
        late["counting"] = max(silent)
    elif silent and max(silent) > now - RETIRED_SECONDS:
        late["node"] = max(silent)
    elif any(beat.backlog > BACKLOG_BYTES and beat.time not in silent for beat in drains):
        late["backlog"] = now
    if snapshot.current and snapshot.current.time < now - SNAPSHOT_SECONDS:
        late["serving"] = snapshot.current.time
    for name, seconds in SCHEDULER_SECONDS.items():
        if name in beats and beats[name].time < now - seconds:
            late["scheduler"] = beats[name].time
    return late


def high_fallbacks(site: Site, now: float) -> float | None:
    """The share of slots that kept the page's own order in the last 15 minutes, if it is high."""
    rows = HealthCount.objects.filter(site_id=site.pk, time__gte=now - FALLBACK_SECONDS)
    counts = dict(
        rows.filter(name__in=["pick", "fallback"]).values_list("name").annotate(Sum("count"))
    )
    fallbacks = counts.get("fallback", 0)
    share = fallbacks / max(counts.get("pick", 0), fallbacks, 1)
    return share if fallbacks >= FALLBACK_COUNT and share >= FALLBACK_SHARE else None


def failing_slots(site: Site, now: float) -> list[str]:
    """Where the editors' order stands in for a failed policy, on this node or lately on any."""
    lately = HealthCount.objects.filter(site_id=site.pk, time__gte=now - FAILURE_SECONDS)
    names = set(lately.filter(name="policy_failed").values_list("detail", flat=True))
    if live := snapshot.current and snapshot.current.sites.get(site.pk):
        for name, slot in live.config.slots.items():
            if any(bucket.id in live.failed_buckets for bucket in slot.range_buckets):
                names.add(name)
    return sorted(names)
