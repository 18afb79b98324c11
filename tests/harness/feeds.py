"""A newspaper on loopback that has only a feed."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from django.utils import timezone

from experiments.analytics import tasks
from newsroom.intake.polling import poll
from newsroom.models import CheckedHost

NOON = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)
NAMESPACES = (
    'xmlns:media="http://search.yahoo.com/mrss/" xmlns:atom="http://www.w3.org/2005/Atom" '
    'xmlns:content="http://purl.org/rss/1.0/modules/content/" '
    'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:wp="http://wordpress.org/export/1.2/"'
)


def item(title, link, guid="", hours=0, more=""):
    """Published so many `hours` before NOON; None leaves the date out."""
    date = "" if hours is None else format_datetime(NOON - timedelta(hours=hours))
    parts = {"title": title, "link": link, "guid": guid, "pubDate": date}
    return f"<item>{''.join(f'<{k}>{v}</{k}>' for k, v in parts.items() if v)}{more}</item>"


def rss(*items):
    return f'<rss version="2.0" {NAMESPACES}><channel>{"".join(items)}</channel></rss>'.encode()


def poll_now(site):
    site.feeds.update(next_poll_at=timezone.now())
    for feed in site.feeds.all():
        poll(feed.pk)


def check_now(site, rounds=1):
    """Check addresses, without the pause between rounds."""
    for _ in range(rounds):
        CheckedHost.objects.all().delete()
        tasks._shown.cache_clear()
        tasks.check_site_addresses(site.pk)


class FeedSite:
    def __init__(self, node, server):
        self.node, self.site, self.server = node, node.site, server

    def follow(self, path="/feed", **fields):
        reply = self.node.cms("POST", "feeds", {"url": self.server.url(path), **fields})
        assert reply.status == 201, reply.body
        return self.site.feeds.get(pk=reply.json["id"])

    def publish(self, *items, body=None, path="/feed"):
        """Serve and poll these. Returns the site's titles by id."""
        self.server.pages[path] = (200, {}, body or rss(*items))
        poll_now(self.site)
        return dict(self.site.articles.values_list("cms_id", "title"))

    def shown(self):
        self.node.sync()
        return sorted(self.node.shown())
