"""Finding articles, the same way on every page and database."""

import re
from collections.abc import Iterable

from django.db.models import Q, QuerySet

from newsroom.addresses import lookup_digests
from newsroom.folding import distinct, fold
from newsroom.models import Article, Site
from newsroom.models.derived import CUT

MAX_LENGTH = 2000
MAX_WORDS = 10
# Thai, Lao, Burmese, Khmer, Japanese and Chinese
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]+")
RECENT = 20_000  # articles


def recent_labels(site: Site, kind: str, articles: int = RECENT) -> list[str]:
    """The sections, tags or authors of the articles that came last."""
    latest = site.articles.order_by("-pk")[:articles]
    if kind != "sections":
        return distinct({n: 0 for names in latest.values_list(kind, flat=True) for n in names})
    rows = latest.values_list("section", "other_sections")
    return distinct({name: 0 for main, others in rows for name in (main, *others)})


def _labelled(folded: str) -> Q:
    return Q(folded_labels__contains=f",{folded},")


def maybe_labelled(names: Iterable[str]) -> Q:
    """Selects all that have one of these sections, tags or authors, and few others."""
    each = [_labelled(fold(name)) for name in names]
    return Q(*each, Q(folded_labels__endswith=CUT), _connector=Q.OR)


def _words(text: str) -> list[str]:
    if _UNSPACED.search(text):
        from icu4py.breakers import WordBreaker  # most sites never need it

        text = _UNSPACED.sub(lambda run: f" {' '.join(WordBreaker(run[0], 'und'))} ", text)
    return fold(text).split()


def matching(articles: QuerySet[Article], text: str) -> QuerySet[Article]:
    """Every word in the headline or as a section, tag or author; or the whole id or address."""
    if not (text := text.replace("\0", "").strip()[:MAX_LENGTH]):
        return articles
    exact = Q(cms_id=text)
    if digests := lookup_digests(text):
        # A pasted address also stands for the same without its parameters.
        plain = re.split(r"[?#]", text)[0].rstrip("/")
        exact = Q(cms_id__in=[text, plain, f"{plain}/"])
        digests += lookup_digests(plain)
    # Looked up apart, so that the search itself reads nothing but its index.
    keys = articles.order_by().values_list("pk", flat=True)
    found = Q(pk__in=[*keys.filter(exact), *keys.filter(url_digest__in=digests)[:100]])
    if words := _words(text)[:MAX_WORDS]:
        each = [Q(folded_title__contains=word) | _labelled(word) for word in words]
        found |= Q(*each) | _labelled(fold(text))
    return articles.filter(found)
