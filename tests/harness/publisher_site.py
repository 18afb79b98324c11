"""A publisher's web server, and a relay that records what browsers send to the real service."""

import json
import threading
from datetime import UTC, datetime, timedelta
from html import escape
from urllib.parse import parse_qs, urlsplit

from experiments.core.pick_state import PickState
from experiments.models import Pick
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site
from tests.harness.listener import Listener

IDS = ["a1", "a2", "a3", "a4", "a5"]
PICKED = ["a5", "a4", "a1", "a2", "a3"]
STYLE = """
body { margin: 0; font: 16px sans-serif }
ul { margin: 0; padding: 0; list-style: none }
li { height: 100px }
li a { display: inline-block; padding: 10px }
.gap { height: 3000px }
"""
KINDS = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
# Loaded ahead of the snippet. `allSent` resolves once the service has answered all that the snippet
# will send for the page as it stands. Timers of equal length fire in order, so this holds on a
# machine of any speed. The snippet's waits, for a view and before a retry, are shortened.
PROBE = """{
  const { fetch, setTimeout } = window;
  const speed = +document.currentScript.dataset.speed;
  const calls = [];
  window.setTimeout = (action, ms, ...rest) =>
    setTimeout(action, ms == 1000 || ms == 2000 ? ms / speed : ms, ...rest);
  window.fetch = (...details) => (calls.push(fetch(...details)), calls.at(-1));
  const after = (ms) => new Promise((done) => window.setTimeout(done, ms));
  window.allSent = async () => {
    await Promise.allSettled(calls);
    for (const _ of document.hidden ? [] : [1, 2]) await new Promise(requestAnimationFrame);
    for (const ms of [0, 1000, 0]) await after(ms);
    await Promise.allSettled(calls);
  };
}"""


def cards(ids):
    return "".join(
        f'<li data-abovefold-article="{escape(id)}"><a href="/story/{index}">Story {index}</a></li>'
        for index, id in enumerate(ids, 1)
    )


def slot(name, ids, attributes=""):
    return f'<ul id="{name}" data-abovefold-slot="{name}" {attributes}>{cards(ids)}</ul>'


def order(page, name="top"):
    return page.eval_on_selector_all(
        f"#{name} [data-abovefold-article]", "all => all.map(card => card.dataset.abovefoldArticle)"
    )


def settled(page, name="top"):
    """The slot's state, once it has one."""
    return page.locator(f"#{name}[data-abovefold-state]").get_attribute("data-abovefold-state")


def all_sent(page):
    """Call this before asserting that something was not sent, or has not moved."""
    page.evaluate("allSent()")


def click_and_stay(page, selector):
    """Click a link without leaving the page, and wait for whatever that sends."""
    page.evaluate("addEventListener('click', event => event.preventDefault(), { once: true })")
    page.click(selector)
    all_sent(page)


class Relay(Listener):
    """Stands where the network does. Clear a gate to hold back the script or the picks."""

    def __init__(self, api):
        super().__init__()
        self.api = api
        self.requests, self.picks, self.events, self.receipts = [], [], [], []
        self.failing, self.failing_once = set(), set()
        self.gates = {"abovefold.js": threading.Event(), "picks": threading.Event()}
        for gate in self.gates.values():
            gate.set()

    def answer(self, request, body):
        url = urlsplit(request.path)
        name = url.path.rpartition("/")[2]
        self.requests.append((request.command, name, parse_qs(url.query), request.headers))
        name = parse_qs(url.query).get("part", [name])[0]
        if name in self.gates:
            self.gates[name].wait(20)
        if name in self.failing | self.failing_once:
            self.failing_once.discard(name)
            return 502, {}, b"Bad gateway"
        reply = self.api.send(request.command, request.path, body, dict(request.headers))
        if name == "picks":
            self.picks.append(reply.json)
        elif name == "events" and reply.status == 202:
            self.receipts.append(reply.json)
            self.events += json.loads(body)["events"]
        return reply.status, reply.headers, reply.body

    def close(self):
        self.failing.update(("picks", "events", "visits"))
        for gate in self.gates.values():
            gate.set()
        super().close()

    def sent(self, kind, field="article"):
        return [event.get(field) for event in self.events if event["type"] == kind]

    def queries(self, name):
        return [query for _, called, query, _ in self.requests if called == name]

    @property
    def refused(self):
        return [why for receipt in self.receipts for why, n in receipt["rejected"].items() if n]


class Publisher(Listener):
    """Serves pages that carry the snippet, under a policy that allows nothing inline."""

    def __init__(self):
        super().__init__()
        self.files = {"/style.css": STYLE, "/probe.js": PROBE}
        self.service = self.key = ""
        self.visited = []
        self.trusted_types = True
        self.key_in_address = False  # as Installation writes the tag
        self.speed = 20  # see PROBE

    def publish(self, body, path="/", *, head="", options="", css="", script="", timeout=5000):
        """The default timeout is long, so that a busy machine causes no fallbacks."""
        self.files[f"{path}page.css"] = css
        self.files[f"{path}page.js"] = script
        options += f' data-timeout="{timeout}"' if timeout else ""
        source = f'src="{self.service}/abovefold.js" data-key="{self.key}"'
        if self.key_in_address:
            source = f'crossorigin src="{self.service}/abovefold.js?key={self.key}"'
        self.files[path] = f"""<!doctype html><meta charset="utf-8"><title>News</title>
            <meta name="viewport" content="width=device-width, initial-scale=1">{head}
            <link rel="stylesheet" href="/style.css"><link rel="stylesheet" href="{path}page.css">
            <script src="/probe.js" data-speed="{self.speed}"></script>
            <script src="{path}page.js"></script>
            <script async {source} {options}></script>
            <body><h1>The paper</h1>{body}"""
        return self.url + path

    def answer(self, request, body):
        path = urlsplit(request.path).path
        self.visited.append(path)
        kind = KINDS.get(path.rpartition(".")[2], "text/html")
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Security-Policy": (
                f"default-src 'none'; script-src 'self' 'inline-speculation-rules' {self.service}; "
                f"connect-src 'self' {self.service}; style-src 'self'; img-src *; "
                + ("require-trusted-types-for 'script'" if self.trusted_types else "")
            ),
        }
        return 200, headers, self.files.get(path, "<!doctype html><p>A page").encode()


class Paper(Publisher):
    """A publisher on another origin than the node, whose slot `top` picks the two newest."""

    def __init__(self, node):
        super().__init__()
        self.node, self.site, self.relay = node, node.site, Relay(node)
        self.service, self.key = self.relay.url, node.public_key
        configure_site(OPERATOR, node.site, origins=[self.url])
        for number, id in enumerate(IDS, 1):
            published = datetime.now(UTC) - timedelta(minutes=60 - number)
            url = f"{self.url}/story/{number}"
            node.put_article(id, title=f"Story {number}", url=url, published_at=str(published))
        self.slot("top", size=2)

    def slot(self, name, **fields):
        self.node.put_slot(name, **{"policy": "latest", "holdout": 0, **fields})
        self.node.sync()

    def article(self, id, **fields):
        assert self.node.cms("PUT", f"articles/{id}", fields).status == 200
        self.node.sync()

    def withdraw(self, id):
        self.node.cms("DELETE", f"articles/{id}")
        self.node.sync()

    def configure(self, **fields):
        configure_site(OPERATOR, self.site, **fields)
        self.node.sync()

    def counts(self):
        """Views and clicks by article, as the statistics have them."""
        self.node.sync()
        rows = self.node.stats()["articles"]
        return {row["id"]: (row["views"], row["clicks"]) for row in rows if row["views"]}

    def wait_for_timing(self, page):
        """Call this before moving the clock: the part that times reading loads after the page."""
        part = f"{self.service}/abovefold.js?part=reading"
        page.evaluate("part => import(part).then(allSent)", part)

    def seconds_read(self):
        self.node.sync()
        states = [
            PickState.of(*row) for row in Pick.objects.values_list("seen", "clicked", "extra")
        ]
        return sum(seconds for state in states for seconds in state.seconds.values())

    def close(self):
        self.relay.close()
        super().close()
