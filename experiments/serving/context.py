"""What a caller says of a page view: the article being read, what to leave out, and some labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from experiments.engine.relevance.features import PageView
from experiments.serving.catalogue import Candidate
from experiments.serving.snapshot import SiteSnapshot
from newsroom.folding import caseless
from newsroom.models.articles import story_key


class Context(NamedTuple):
    view: PageView = PageView()
    left_out: Mapping[str, frozenset[str]] = {}  # stories, by the slot's name
    on_article: bool = False  # so its section is no section page's


NO_CONTEXT = Context()


def _story(article: Candidate, now: float) -> str:
    """Leaving out the topic of an article that readers cannot see would give it away."""
    return article.story.id if article.is_public(now) else story_key(article.id)


def page_context(
    site: SiteSnapshot,
    now: float,
    slots: Iterable[str],
    page: str = "",
    page_url: str = "",
    exclude: Mapping[str, Sequence[str]] = {},
    source: str = "",
    region: str = "",
    section: str = "",
) -> Context:
    catalogue, on_article, own = site.config.catalogue, bool(page), frozenset[str]()
    if page := page or (page_url and site.id_at(page_url)):
        article = catalogue.candidate(page)
        own = frozenset([_story(article, now)])
        # An id that only pages know has nothing but its own card to leave out.
        page = page if article.is_public(now) else ""
    left_out = dict.fromkeys(slots, own) if own else {}
    for slot, ids in exclude.items():
        left_out[slot] = own.union([_story(other, now) for other in catalogue.candidates(ids)])
    view = PageView(page, caseless(source), caseless(region), caseless(section))
    return Context(view, left_out, on_article or bool(page))
