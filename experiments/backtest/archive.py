"""The articles as a site would have had them at each moment of a log, with their vectors."""

from collections.abc import Iterable
from itertools import islice

from experiments.backtest.logs import Article
from experiments.engine.policies.base import Story
from experiments.engine.relevance import text_model
from experiments.engine.relevance.vectors import VectorIndex


class Archive:
    """An article exists from its publication or its first mention. No other shapes the model."""

    def __init__(self, articles: dict[str, Article], pretrained: str) -> None:
        self.articles, self._pretrained = articles, pretrained
        dated = [a.story for a in articles.values() if a.story.published is not None]
        self._unpublished = sorted(dated, key=lambda story: -(story.published or 0))
        self._model: text_model.TextModel | None = None
        self._fitted_on = self._embedded = 0
        self.known: dict[str, None] = {}
        self.index = VectorIndex()

    def story(self, article: str) -> Story:
        return self.articles[article].story if article in self.articles else Story(article)

    def newest(self, count: int) -> list[str]:
        return [*islice(reversed(self.known), count)]

    def meet(self, articles: Iterable[str], now: float) -> None:
        while self._unpublished and (self._unpublished[-1].published or 0) <= now:
            self.known[self._unpublished.pop().id] = None
        self.known.update((article, None) for article in articles if article in self.articles)

    def embed(self, ahead: Iterable[str] = ()) -> None:
        """Given `ahead`, just those get vectors, before they exist: for look-ups, not searches."""
        added = len(self.known) - self._fitted_on
        if added > self._fitted_on / 2 and (not self._model or self._model.outdated(added)):
            documents = [self.articles[name].document for name in self.newest(text_model.FIT_ON)]
            self._model = text_model.fit(documents, self._pretrained)
            self._fitted_on, self.index = len(self.known), VectorIndex()
            new = [name for name in sorted(ahead) or self.known if name in self.articles]
        elif ahead:
            return
        else:
            new = self.newest(len(self.known) - self._embedded)
        if new and self._model:
            documents = [self.articles[name].document for name in new]
            sections = [document.section for document in documents]
            self.index = self.index.updated(new, sections, self._model.embed(documents))
            self._embedded = len(self.known)
