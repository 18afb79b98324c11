"""Finding articles, the same way on every page and database."""

import re

from django.db.models import Q, QuerySet

from newsroom.folding import fold
from newsroom.models import Article

MAX_LENGTH = 2000
MAX_WORDS = 10


def matching(articles: QuerySet[Article], text: str) -> QuerySet[Article]:
    """Every word in the headline or as the section, or the whole of the id or address."""
    if not (text := text.replace("\0", "").strip()[:MAX_LENGTH]):
        return articles
    exact = Q(cms_id=text)
    if text.startswith(("http://", "https://")):
        # A pasted address also stands for the same without its parameters or last slash.
        plain = re.split(r"[?#]", text)[0].rstrip("/")
        spellings = [text, plain, f"{plain}/"]
        exact = Q(cms_id__in=spellings) | Q(url__in=spellings)
    # Looked up apart, so that the search itself reads nothing but its index.
    found = Q(pk__in=list(articles.filter(exact).order_by().values_list("pk", flat=True)[:100]))
    if words := fold(text).split()[:MAX_WORDS]:
        each = [Q(folded_title__contains=word) | Q(folded_section=word) for word in words]
        found |= Q(*each) | Q(folded_section=" ".join(words))
    return articles.filter(found)
