"""Installation's checks of what can stop working later: keys, feeds and the text model."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from experiments.analytics.installation_check import LISTED, Check, HealthCounts
from experiments.models import TextFit
from newsroom.actions.wording import describe_time
from newsroom.models import ApiKey, Site
from newsroom.wording import counted

POLL_LATE = timedelta(minutes=10)


def key_checks(site: Site, counts: HealthCounts) -> Iterator[Check]:
    """Shown while an old key is still about."""
    about = "keys", "Keys current"
    callers = {"public": "Pages", "secret": "Your CMS or servers"}
    if ended := sorted(counts["ended_key"].items()):
        yield Check(
            *about,
            "bad",
            " ".join(
                f"{callers[kind]} called with a {kind} key that has ended, and "
                f"{counted(count, 'request')} got nothing."
                for kind, count in ended
            ),
            "Give them the current key. The public one is in the script tag on this page, and "
            "cached pages may still hold the old one. A secret key is replaced under Settings.",
        )
    elif old := ApiKey.valid().filter(site=site).exclude(expires_at=None).order_by("expires_at"):
        ends = [
            f"An old {'secret' if key.secret else 'public'} key ends on "
            f"{describe_time(key.expires_at, site)}."
            for key in old[:LISTED]
            if key.expires_at
        ]
        yield Check(*about, "warn", " ".join(ends), "Put the new one in its place before then.")


def feed_checks(site: Site) -> Iterator[Check]:
    about = "feeds", "Feeds read"
    feeds = list(site.feeds.filter(Q(active=True) | Q(gone=True)))
    if failing := [feed for feed in feeds if feed.failures]:
        findings = [
            f"{feed} has failed {counted(feed.failures, 'time')} in a row. {feed.last_error}"
            for feed in failing[:LISTED]
        ]
        yield Check(
            *about,
            "bad" if site.feeds.failing().exists() else "warn",
            " ".join(findings),
            "No new articles arrive from there. An admin can correct it under Feeds.",
        )
    elif late := [str(feed) for feed in feeds if feed.next_poll_at < timezone.now() - POLL_LATE]:
        finding = f"Nothing is polling {', '.join(late[:LISTED])}."
        yield Check(*about, "bad", finding, "Check that Celery's worker and beat are running.")
    elif any(not feed.last_success_at for feed in feeds):
        yield Check(*about, "waiting", "A feed is waiting for its first poll.")
    elif feeds:
        yield Check(*about, "good", f"{counted(len(feeds), 'feed')} read at the last poll.")


def text_checks(site: Site) -> Iterator[Check]:
    """Shown where a pretrained text model is asked for."""
    about, fits = ("text_model", "Text model"), TextFit.objects.filter(site=site, live=True)
    wanted, problem = fits.values_list("wanted", "problem").first() or ("", "")
    if problem:
        yield Check(
            *about,
            "warn",
            f"{wanted} cannot be used, so the built-in model compares stories. {problem}",
            "Correct ABOVEFOLD_TEXT_MODEL where Celery runs. It is tried again every hour.",
        )
    elif wanted:
        yield Check(*about, "good", f"{wanted} compares stories.")
    elif settings.TEXT_MODEL:
        yield Check(*about, "waiting", f"{settings.TEXT_MODEL} has not read all articles yet.")
