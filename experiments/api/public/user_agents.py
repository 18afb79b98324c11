"""What a user agent says about the caller."""

import re
from functools import lru_cache

from experiments.core.served import Device

# Only agents that call themselves robots: apps and test tools are readers.
_CRAWLER = re.compile(
    r"(?<!cu)bot\b|bot[/_-]|crawl|spider|slurp|scraper|archiver|externalhit|externalagent"
    r"|lighthouse|pagespeed|mediapartners|inspectiontool|googleother|bingpreview|prerender"
    r"|pingdom|gtmetrix"
)
_CONTACT = re.compile(r"\+https?://")  # a robot's habit, and a well-mannered server's too


@lru_cache(2048)
def classify(text: str, from_server: bool = False) -> tuple[bool, int]:
    """Whether it is a crawler, and its Device."""
    text = text.lower()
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
    may_be_own = from_server and not text.startswith("mozilla")
    robot = _CRAWLER.search(text) or (not may_be_own and _CONTACT.search(text))
    return "cubot" not in text and bool(robot), device.value
