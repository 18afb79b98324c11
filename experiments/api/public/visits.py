from random import getrandbits
from typing import Any

from experiments.api.public.calls import (
    Call,
    RequestRefused,
    check_id,
    decode,
    malformed,
    parameters,
)
from experiments.serving import tokens


def answer(call: Call) -> tuple[int, Any]:
    """An article page's own token, for the reader's history."""
    query = parameters(call.environ.get("QUERY_STRING", ""))
    call.admit(query.get("key", ""))
    site = call.site
    article = check_id(decode(query.get("article", ""), "article").strip(), "article")
    if not article:
        if not query.get("url"):
            raise malformed("article", "Give the article's id, or its address as `url`.")
        article = site.edition.by_url.get(decode(query["url"], "url"), "")
        if not article:
            raise RequestRefused(
                404, "unknown_article", "url", "No recent article has this address."
            )
    reader = call.reader(query.get("reader", ""))
    kind = tokens.UNCOUNTED if call.crawler else tokens.VISIT
    token = site.signer.sign(kind, int(call.now), getrandbits(63), 0, reader, article.encode())
    return 200, {"token": token, "article": article}
