"""A real server, and a publisher on another site whose front page an editor opens with badges."""

from tests.harness.api import eventually, later
from tests.harness.publisher_site import IDS, Publisher, slot

PLAIN_LIST = '<div class="more css-1x9k2">{}</div>'.format(
    "".join(
        f'<article class="teaser post-{n}0">'
        f'<h3><a href="/more/{n}">Another story, number {n}</a></h3></article>'
        for n in range(1, 5)
    )
)
# A badge's window ignores a form that is sent just after it has changed or got the focus, which on
# a busy machine may be at any moment. With this, a second has always passed.
UNHURRIED = "{ let now = performance.now(); performance.now = () => (now += 1000); }"


class OverlaySite(Publisher):
    """Its slot `top` picks the two newest of five cards. Its CSP allows no frame or style."""

    def __init__(self, server):
        super().__init__()
        self.url = f"http://localhost:{self.port}"
        self.api, self.service, self.key = server, server.url, server.public_key
        self.key_in_address = True
        server.run("setup", f"--origin={self.url}")
        for number, id in enumerate(IDS, 1):
            about = {
                "url": f"{self.url}/story/{number}",
                "published_at": later(minutes=number - 60),
            }
            server.put_article(id, title=f"Story {number}", **about)
        server.put_slot(size=2, policy="latest", holdout=0)
        self.front = self.publish(slot("top", IDS) + PLAIN_LIST)
        eventually(lambda: server.picks(headers={"Origin": self.url}).status == 200)

    def bookmark(self, path="/"):
        return f"{self.url}{path}#abovefold-overlay"
