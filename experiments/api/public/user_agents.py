"""What a user agent says about the caller."""

import re
from functools import lru_cache

from experiments.core.served import Device

# Only agents that call themselves robots: apps and test tools are readers.
_CRAWLER = re.compile(
    r"(?<!cu)bot\b|bot[/_-]|crawl|spider|slurp|scraper|archiver|externalhit|externalagent"
    r"|lighthouse|pagespeed|mediapartners|inspectiontool|googleother|bingpreview|prerender"
    r"|pingdom|gtmetrix|\+https?://"
)


@lru_cache(2048)
def classify(text: str) -> tuple[bool, int]:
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
    return "cubot" not in text and bool(_CRAWLER.search(text)), device.value
