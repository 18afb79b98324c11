"""What a user agent says about the caller."""

import re
from functools import cache, lru_cache

from crawleruseragents import CRAWLER_USER_AGENTS_DATA

from experiments.core.served import Device

# Agents that call themselves robots.
_CRAWLER = re.compile(
    r"(?<!cu)bot\b|bot[/_-]|crawl|spider|slurp|scraper|archiver|externalhit|externalagent"
    r"|pagespeed|mediapartners|googleother|prerender|pingdom|synthetics"
)
_CONTACT = re.compile(r"\+https?://")  # a robot's habit, and a well-mannered server's too
# The maintained list also names what apps are built on, test browsers, and some readers' phones.
_READERS_TAGS = {"http-library", "browser-automation", "feed-reader"}
_READERS_PATTERNS = re.compile(r"AP3A|Sogou|Sonic|Butterfly|008|Viber|Expanse|MetaIAB|Daum|Hatena")


@cache
def _listed() -> list[re.Pattern[str]]:
    """One by one, since `re` finds a single literal far faster than any of many."""
    return [
        re.compile(robot["pattern"])
        for robot in CRAWLER_USER_AGENTS_DATA
        if _READERS_TAGS.isdisjoint(robot["tags"])
        and not _READERS_PATTERNS.match(robot["pattern"])
        and not _CRAWLER.search(robot["pattern"].lower())
    ]


@lru_cache(2048)
def classify(agent: str, from_server: bool = False) -> tuple[bool, int]:
    """Whether it is a crawler, and its Device."""
    text = agent.lower()
    if (
        "ipad" in text
        or "tablet" in text
        or ("android" in text and "mobi" not in text and "mozilla" in text)
    ):
        device = Device.TABLET
    elif "mobi" in text or "iphone" in text:
        device = Device.PHONE
    else:
        device = Device.DESKTOP if text.startswith("mozilla") else Device.OTHER
    browser = text.startswith("mozilla")
    robot = (
        _CRAWLER.search(text)
        or ((browser or not from_server) and _CONTACT.search(text))
        # An app or a server has a name of its own, which may be anything.
        or (browser and any(pattern.search(agent) for pattern in _listed()))
    )
    return "cubot" not in text and bool(robot), device.value
