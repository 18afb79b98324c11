"""The demo's present: readers and a CMS that reach the running product over HTTP."""

import logging
import random
import time
from typing import Any

import urllib3

from dashboard.demo import audience, stories
from dashboard.demo.account import Account
from newsroom.models import Site

FIRST_STORY_SECONDS, STORY_SECONDS = 45, 600

log = logging.getLogger(__name__)


class Refused(Exception):
    pass


def published_times(site: Site) -> dict[str, float]:
    dated = site.articles.values_list("cms_id", "published_at")
    return {cms_id: published.timestamp() for cms_id, published in dated if published}


class Crowd:
    """It calls as the site's server does, since one address would count as one reader."""

    def __init__(self, account: Account) -> None:
        self.origin, self.site = account.origin, account.site()
        headers = {"Authorization": f"Bearer {account.secret_key}"}
        self.http = urllib3.PoolManager(headers=headers, timeout=10, retries=False)
        self.audience = audience.Audience(random.Random(), published_times(self.site))

    def call(self, method: str, path: str, **options: Any) -> Any:
        reply = self.http.request(method, f"{self.origin}/api/v1/{path}", **options)
        if reply.status == 503:  # still starting
            raise urllib3.exceptions.HTTPError
        if reply.status >= 400:
            raise Refused(f"{path} answered {reply.status}: {reply.data[:200]!r}")
        return reply.json()

    def visit(self) -> None:
        visitor = self.audience.visitor()
        slots = [("slot", name) for name in self.site.slots.values_list("name", flat=True)]
        query = [*slots, ("device", visitor.device), ("reader", visitor.id)]
        events: list[dict[str, object]] = []
        for name, pick in self.call("GET", "picks", fields=query)["slots"].items():
            seen, reads = self.audience.react(visitor, name, pick["articles"], time.time())
            events.append({"type": "page", "token": pick["token"]})
            for position, article in enumerate(pick["articles"][:seen], 1):
                about = {"token": pick["token"], "article": article["id"]}
                events.append({"type": "view", **about})
                if position in reads:
                    events.append({"type": "click", **about})
                    events.append({"type": "read", "seconds": reads[position], **about})
        self.call("POST", "events", json={"events": events})

    def publish(self) -> None:
        fields = stories.draft(stories.next_number(self.audience.published)).fields(self.origin)
        self.call("PUT", f"articles/{fields.pop('id')}", json=fields)
        self.audience.published = published_times(self.site)


def run(account: Account) -> None:
    crowd, complaint = Crowd(account), ""
    story_due = time.monotonic() + FIRST_STORY_SECONDS
    while True:
        pause = random.uniform(30, 90) / audience.pages_a_minute(time.time(), account.opened)
        try:
            crowd.visit()
            if time.monotonic() > story_due:
                crowd.publish()
                story_due = time.monotonic() + STORY_SECONDS
        except urllib3.exceptions.HTTPError:  # the server is starting or stopping
            pause = 0.5
        except Refused as refusal:
            if str(refusal) != complaint:
                log.warning("The simulated readers were refused: %s", refusal)
            complaint = str(refusal)
        time.sleep(pause)
