"""Finding out, from their addresses, which stories a CMS with only a feed has taken offline."""

import random
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from urllib.parse import urljoin, urlsplit

from django.db.models import F, QuerySet
from django.utils import timezone

from newsroom.actions.suspensions import release, suspend
from newsroom.intake import fetch
from newsroom.models import Article, CheckedHost, FeedEntry, Site

ROUND = timedelta(seconds=10)  # the least pause between rounds on one host
REQUESTS_A_ROUND = 6  # a story that turns out to be gone may take a few more
STALE = timedelta(minutes=10)
UNWELL = timedelta(minutes=1)  # the pause after an answer that proves nothing
REFUSED = timedelta(minutes=5)
RETURNS_WITHIN = timedelta(days=30)  # after that, only its return to the feed has it checked
CMS_TRUSTED = timedelta(days=30)  # after it last sent a status
MOST = 5000  # stories that are looked after at once
SECONDS = 5.0
GONE = (404, 410)
_NEVER = datetime.fromtimestamp(0, UTC)
State = FeedEntry.State


def _host(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower()[:300]


def check_addresses(site: Site, shown: Callable[[], list[str]]) -> None:
    """One round on each host that is due. `shown` gives the ids in pins and pools."""
    now, feeds = timezone.now(), list(site.feeds.all())
    entries = FeedEntry.objects.filter(source__in=[feed.source for feed in feeds if feed.active])
    articles = site.articles.filter(withdrawn_at=None, status="published").exclude(url="")
    articles = articles.exclude(published_at__gt=now).defer("text")
    listed = entries.filter(state=State.LISTED)
    due = _suspended(articles, now)
    if not any(feed.cms_status_at and feed.cms_status_at > now - CMS_TRUSTED for feed in feeds):
        vanished = entries.filter(state=State.MISSING).values_list(
            "article__cms_id", "article__url"
        )
        missing = dict(vanished.order_by("-pk")[:MOST])
        # Only hosts that the feeds link to are asked.
        hosts = {
            *map(_host, [*missing.values(), *listed.values_list("article__url", flat=True)[:MOST]])
        }
        ids = list(dict.fromkeys([*missing, *shown()]))[:MOST] if hosts else []
        ranks = {cms_id: rank for rank, cms_id in enumerate(ids)}
        live = articles.filter(cms_id__in=ids, suspended_at=None)
        stale = live.exclude(checked_at__range=(now - STALE, now))
        due += [article for article in stale if _host(article.url) in hosts]
        due.sort(key=lambda article: (article.checked_at or _NEVER, ranks.get(article.cms_id, -1)))
    by_host: dict[str, list[Article]] = defaultdict(list)
    for article in due:
        by_host[_host(article.url)].append(article)
    controls = articles.filter(pk__in=listed.values("article"), suspended_at=None)
    deadline = time.monotonic() + 4 * SECONDS
    for host, waiting in by_host.items():
        row = CheckedHost.objects.get_or_create({"next_at": _NEVER}, site=site, host=host)[0]
        # A pause beyond the longest was planned under a wrong clock.
        paused = 0 < (row.next_at - timezone.now()).total_seconds() <= fetch.LONGEST_WAIT
        turn = CheckedHost.objects.filter(pk=row.pk)
        if paused or time.monotonic() > deadline:
            continue
        if turn.filter(next_at=row.next_at).update(next_at=timezone.now() + 2 * UNWELL):
            pause = _Round(host, controls, deadline).run(waiting)
            turn.update(next_at=timezone.now() + pause)


def _suspended(articles: QuerySet[Article], now: datetime) -> list[Article]:
    """Each is asked for again after a quarter of the time that it has been gone."""
    gone = articles.filter(suspended_at__isnull=False)
    due = list(gone.filter(checked_at=None)[:100])
    for article in gone.filter(suspended_at__gt=now - RETURNS_WITHIN).order_by("-suspended_at")[
        :1000
    ]:
        if article.checked_at and article.suspended_at:
            wait = min(max((now - article.suspended_at) / 4, 3 * ROUND), timedelta(days=1))
            due += [article] if now - article.checked_at >= wait else []
    return due


class _Unwell(Exception):
    """What the host says now proves nothing about a story."""

    def __init__(self, pause: timedelta) -> None:
        self.pause = pause


class _Round:
    def __init__(self, host: str, listed: QuerySet[Article], deadline: float) -> None:
        self.host, self.listed, self.deadline = host, listed, deadline
        self.requests = 0

    def run(self, articles: list[Article]) -> timedelta:
        """Returns how long the host is then left alone."""
        for article in articles:
            if self.requests >= REQUESTS_A_ROUND or time.monotonic() > self.deadline:
                break
            try:
                self._check(article)
            except _Unwell as unwell:
                # It is tried again soon, but after the others, in case it always fails.
                retry = timezone.now() - (timedelta() if article.suspended_at else STALE)
                Article.objects.filter(pk=article.pk).update(checked_at=retry)
                return unwell.pause
            Article.objects.filter(pk=article.pk).update(checked_at=timezone.now())
            article.entries.filter(state=State.MISSING).update(state=State.LEFT)
        return ROUND

    def _check(self, article: Article) -> None:
        status = self._status(article.url)
        if status in GONE and not article.suspended_at:
            # Asked again after a page that works, so that an outage at either end is no proof.
            if not any(self._status(url) == 200 for url in self._controls(article)):
                raise _Unwell(UNWELL)
            if (status := self._status(article.url, head=False)) in GONE:
                suspend(article, f"its address answers {status}")
        elif status in GONE and not article.checked_at:  # back in the feed, so HEAD may be wrong
            status = self._status(article.url, head=False)
        if status == 200 and article.suspended_at:
            release(article)

    def _controls(self, article: Article) -> list[str]:
        """Other stories. The home page often works while every story gives 404."""
        others = self.listed.filter(url__icontains=self.host)
        recent = others.order_by(F("checked_at").desc(nulls_last=True))
        urls = recent.exclude(url=article.url).values_list("url", flat=True)[:20]
        found = [url for url in urls if _host(url) == self.host]
        return found[:1] + random.sample(found[1:], min(len(found[1:]), 2)) or [
            urljoin(article.url, "/")
        ]

    def _status(self, url: str, head: bool = True) -> int:
        """200 for a page that is there. A page behind a login or a paywall is neither."""
        self.requests += 1
        try:
            fetch.probe(url, head=head, seconds=SECONDS)
        except fetch.FetchError as error:
            if head and error.status in (400, 403, 405, 501) and not error.wait:
                return self._status(url, head=False)
            if error.wait or error.status in (0, 408, 429) or error.status >= 500:
                pause = REFUSED if error.status == 429 else UNWELL
                raise _Unwell(max(error.wait or pause, ROUND)) from None
            return error.status
        return 200
