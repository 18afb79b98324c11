"""Getting from WordPress what it leaves out unless asked."""

import re
from urllib.parse import quote, unquote

from newsroom.addresses import address_key
from newsroom.intake import fetch
from newsroom.intake.decoding import decode
from newsroom.intake.document import Entry, FeedError, ParsedFeed
from newsroom.intake.ids import id_by
from newsroom.intake.json_feeds import parse_json
from newsroom.models.feeds import IdSource

POSTS_A_CALL = 100  # its limit
_EMBED = "_embed=author,wp:term,wp:featuredmedia"
_FIELDS = "_fields=id,title,link,_links,_embedded"
_API = "https://api.w.org/"
_GENERATOR = re.compile(rb"<generator[^<]{0,200}wordpress\.(org|com)")
_POST = re.compile(r"[?&]p=(\d+)$")


def _with_query(url: str, query: str) -> str:
    return f"{url.partition('#')[0]}{'&' if '?' in url else '?'}{query}"


def embedding(url: str) -> str:
    """Its API names categories, authors and featured images only under `_embed`."""
    return _with_query(url, _EMBED) if "/wp/v2/" in unquote(url) and "_embed" not in url else url


def hides_removals(reply: fetch.Reply) -> bool:
    """Its ETag is the last change to a published post, so it answers 304 after one is trashed."""
    return bool(reply.link(_API) or _GENERATOR.search(reply.body))


def complete(
    feed: ParsedFeed, reply: fetch.Reply, source: str, allow_private: bool = False
) -> bool:
    """Its RSS has no featured images, and gives tags as categories. The API has both.

    The reply's Link header names the API. Returns False if that is worth asking again.
    """
    if not (root := reply.link(_API)) or "x-wp-total" in reply.headers:
        return True
    api = fetch.with_login(f"{root.rstrip('/')}/wp/v2/posts", source)
    posts = {address_key(entry.url): entry for entry in feed.entries[:POSTS_A_CALL]}
    try:
        # A guid has the post's number only if it began as a draft, and on this very site.
        for parameter, key_of in (("include", _number), ("slug", _slug)):
            if keys := ",".join(filter(None, map(key_of, posts.values()))):
                query = f"{parameter}={keys}&per_page={POSTS_A_CALL}&{_FIELDS}&{_EMBED}"
                body = fetch.get(_with_query(api, query), allow_private=allow_private).body
                for post in parse_json(decode(body), root).entries:
                    if entry := posts.pop(address_key(post.url), None):
                        _add(entry, post)
    except (fetch.FetchError, FeedError) as error:
        feed.warnings.append(f"WordPress’s API gave no featured images. {error}")
        if not isinstance(error, fetch.FetchError) or 400 <= error.status < 500:
            return True
        for entry in posts.values():
            entry.image_url = ""  # or one from the text would replace the featured one
        return False
    return True


def _number(entry: Entry) -> str:
    return found[1] if (found := _POST.search(entry.guid)) else ""


def _slug(entry: Entry) -> str:
    return quote(id_by(IdSource.SLUG, "", entry.url, ""), safe="")


def _add(entry: Entry, post: Entry) -> None:
    entry.number = post.guid
    if post.image_url:
        entry.image_url, entry.image_srcset = post.image_url, post.image_srcset
    if post.sections:
        entry.sections, entry.tags = post.sections, post.tags
