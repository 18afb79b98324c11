"""Getting from WordPress what it leaves out unless asked."""

import re
from urllib.parse import unquote

from newsroom.intake import fetch
from newsroom.intake.decoding import decode
from newsroom.intake.document import Entry, FeedError
from newsroom.intake.json_feeds import parse_json

POSTS_A_CALL = 100  # its limit
_EMBED = "_embed=author,wp:term,wp:featuredmedia"
_FIELDS = "_fields=id,title,link,_links,_embedded"
_POST = re.compile(r"[?&]p=(\d+)$")


def _with_query(url: str, query: str) -> str:
    return f"{url.partition('#')[0]}{'&' if '?' in url else '?'}{query}"


def embedding(url: str) -> str:
    """Its API names categories, authors and featured images only under `_embed`."""
    return _with_query(url, _EMBED) if "/wp/v2/" in unquote(url) and "_embed" not in url else url


def complete(
    entries: list[Entry], reply: fetch.Reply, source: str, allow_private: bool = False
) -> str:
    """Its RSS has no featured images, and gives tags as categories. The API has both.

    Returns a warning if the API, which the reply's Link header names, did not answer.
    """
    posts = {found[1]: entry for entry in entries if (found := _POST.search(entry.guid))}
    if not posts or not (root := reply.link("https://api.w.org/")):
        return ""
    ids = ",".join(list(posts)[:POSTS_A_CALL])
    query = f"include={ids}&per_page={POSTS_A_CALL}&{_FIELDS}&{_EMBED}"
    url = fetch.with_login(_with_query(f"{root.rstrip('/')}/wp/v2/posts", query), source)
    try:
        described = parse_json(
            decode(fetch.get(url, allow_private=allow_private).body), root
        ).entries
    except (fetch.FetchError, FeedError) as error:
        return f"WordPress’s API gave no featured images. {error}"
    for post in described:
        if entry := posts.get(post.guid):
            if post.image_url:
                entry.image_url, entry.image_srcset = post.image_url, post.image_srcset
            if post.sections:
                entry.sections, entry.tags = post.sections, post.tags
    return ""
