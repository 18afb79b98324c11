"""Finding what a newsroom should hear of, and posting it to its webhook."""

import html
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from urllib.parse import urlsplit

import orjson
from django.conf import settings
from django.utils import timezone

from dashboard.models import Alert
from dashboard.shell import formats
from dashboard.shell.pages import url
from experiments.analytics import lift
from experiments.analytics.freshness import high_fallbacks
from experiments.analytics.performance import TrafficReport
from experiments.core.periods import Period
from newsroom.intake import fetch
from newsroom.models import AuditEntry, Site
from newsroom.models.feeds import Feed

DECISION_VERBS = ("headline_test_decided", "experiment_verdict", "decide_experiment")
MORNING_HOURS = range(7, 12)  # after yesterday's insights are made
QUIET = timedelta(hours=6)  # between two alerts about fallbacks
RETENTION = timedelta(days=30)
ATTEMPTS = 6  # over about half an hour
SECONDS = 5
PAGES = {"feed_dead": "installation", "fallbacks_high": "installation", "morning": "insights"}


def host_of(site: Site) -> str:
    """Only the host may be shown: the rest of a webhook's address is a secret."""
    return urlsplit(site.webhook_url).hostname or ""


def _morning_summary(site: Site, now: datetime) -> str:
    yesterday, slots = timezone.localdate(now) - timedelta(1), list(site.slots.all())
    period = Period.of_days(yesterday, yesterday, site.zone, now.timestamp())
    traffic = TrafficReport([slot.pk for slot in slots], period)
    total = traffic.total()
    lines = [
        f"Yesterday: {total.views:,} views, {total.clicks:,} clicks ({formats.percent(total.ctr)})."
    ]
    if gain := lift.gains(slots, traffic.arms).page:
        estimate, low, high = map(
            formats.change, (gain.lift.estimate, gain.lift.low, gain.lift.high)
        )
        lines.append(f"Lift over the editors’ order: {estimate} (between {low} and {high}).")
    cards = [f"• {card.text}" for card in site.insights.filter(status="open")[:5]]
    return "\n".join(lines + (cards or ["No group of readers stands out as underserved."]))


def _current_alerts(site: Site, now: datetime) -> Iterator[Alert]:
    """Unsaved alerts for all that holds now. An alert's key keeps it from being sent twice."""
    alert = partial(Alert, site=site, due_at=now)
    raised = Alert.objects.filter(site=site)
    for feed in Feed.objects.failing().filter(site=site):
        since = int(feed.last_success_at.timestamp()) if feed.last_success_at else 0
        message = f"The feed {feed} is failing: {feed.last_error}"
        yield alert(kind="feed_dead", key=f"{feed.pk}:{since}", message=message)
    share = high_fallbacks(site, now.timestamp())
    if share and not raised.filter(kind="fallbacks_high", created_at__gt=now - QUIET).exists():
        message = f"In the last 15 minutes, {share:.0%} of slots fell back to the page’s own order."
        yield alert(kind="fallbacks_high", key=f"{now:%F %H}", message=message)
    recent = AuditEntry.objects.filter(site=site, time__gt=now - timedelta(hours=1))
    for entry in recent.filter(verb__in=DECISION_VERBS).reverse():
        yield alert(kind="test_decided", key=str(entry.pk), message=entry.summary)
    local = timezone.localtime(now)
    today = local.date().isoformat()
    if local.hour in MORNING_HOURS and not raised.filter(kind="morning", key=today).exists():
        yield alert(kind="morning", key=today, message=_morning_summary(site, now))


def deliver(alert: Alert) -> bool:
    """One attempt, unless another worker has just claimed it."""
    site, now, rows = alert.site, timezone.now(), Alert.objects.filter(pk=alert.pk)
    attempts = ATTEMPTS if alert.kind == "test" else alert.attempts + 1
    later = now + timedelta(minutes=2**alert.attempts)
    if not rows.filter(attempts=alert.attempts).update(attempts=attempts, due_at=later):
        return False
    link = settings.PUBLIC_URL and settings.PUBLIC_URL.rstrip("/") + url(
        site, PAGES.get(alert.kind, "activity")
    )
    body = {
        # Chat services read <…> as links and mentions, and show these escapes as the characters.
        "text": html.escape(f"{site}: {alert.message}\n{link}".strip(), quote=False),
        "id": alert.pk,
        "kind": alert.kind,
        "site": site.slug,
        "message": alert.message,
        "time": alert.created_at,
        "url": link,
    }
    try:
        fetch.post(site.webhook_url, orjson.dumps(body), seconds=SECONDS)
    except fetch.FetchError as error:
        alert.error = str(error)
        rows.update(error=alert.error)
        return False
    rows.update(sent_at=now, error="")
    return True


def notify(site: Site) -> None:
    now = timezone.now()
    with timezone.override(site.zone):
        found = list(_current_alerts(site, now))
    Alert.objects.bulk_create(found, ignore_conflicts=True)
    own = Alert.objects.filter(site=site)
    own.filter(created_at__lt=now - RETENTION).delete()
    for alert in own.filter(sent_at=None, attempts__lt=ATTEMPTS, due_at__lte=now).order_by("pk"):
        if not deliver(alert):
            break  # one dead address must not hold up the worker
