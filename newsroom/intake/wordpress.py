"""Getting from WordPress what it leaves out unless asked."""

import re
from urllib.parse import unquote

from newsroom.intake import fetch
from newsroom.intake.decoding import decode
from newsroom.intake.document import FeedError, ParsedFeed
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
    feed: ParsedFeed, reply: fetch.Reply, source: str, allow_private: bool = False
) -> bool:
    """Its RSS has no featured images, and gives tags as categories. The API has both.

    The reply's Link header names the API. Returns False if that is worth asking again.
    """
    posts = {found[1]: entry for entry in feed.entries if (found := _POST.search(entry.guid))}
    if not posts or not (root := reply.link("https://api.w.org/")):
        return True
    ids = ",".join(list(posts)[:POSTS_A_CALL])
    query = f"include={ids}&per_page={POSTS_A_CALL}&{_FIELDS}&{_EMBED}"
    url = fetch.with_login(_with_query(f"{root.rstrip('/')}/wp/v2/posts", query), source)
    try:
        described = parse_json(decode(fetch.get(url, allow_private=allow_private).body), root)
    except (fetch.FetchError, FeedError) as error:
        feed.warnings.append(f"WordPress’s API gave no featured images. {error}")
        if not isinstance(error, fetch.FetchError) or 400 <= error.status < 500:
            return True
        for entry in posts.values():
            entry.image_url = ""  # or one from the text would replace the featured one
        return False
    for post in described.entries:
        if listed := posts.get(post.guid):
            if post.image_url:
                listed.image_url, listed.image_srcset = post.image_url, post.image_srcset
            if post.sections:
                listed.sections, listed.tags = post.sections, post.tags
    return True
