"""Whose page the desk shows: which reader, on which page, and how they arrived."""

from dataclasses import replace
from functools import cached_property

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.text import Truncator

from experiments.analytics.personal import example_stories
from experiments.core.segmentation_keys import GENERAL
from experiments.models import Segmentation
from experiments.segments.naming import keys_in_use, segment_names
from experiments.serving.previews import PreviewAudience, live_site
from newsroom import limits
from newsroom.models import Site
from newsroom.models.articles import SERVABLE

SOURCES = {
    "direct": "A bookmark or typed address",
    "search": "A search engine",
    "social": "Social media",
    "internal": "Another page of this site",
}
STORIES_OFFERED, STORIES_FOR_SECTIONS = 15, 300
LIKES, STORY, SECTION = "likes:", "story:", "section:"
EVERYBODY = "All readers", PreviewAudience()


def reader_choices(site: Site) -> dict[str, tuple[str, PreviewAudience]]:
    choices = {
        "": EVERYBODY,
        "new": ("A new reader", PreviewAudience(GENERAL, 0)),
        "holdout": ("The holdout (editors’ order)", PreviewAudience(holdout=True)),
    }
    used = Segmentation.objects.filter(site=site, key__in=keys_in_use(site))
    for key in used.values_list("key", flat=True):
        for number, name in segment_names(site, key).items():
            if number:
                label = name if key == GENERAL else f"{name} ({key})"
                choices[f"{key}:{number}"] = (label, PreviewAudience(key, number))
    return choices


class PreviewChoice(forms.Form):
    """Read from the address, so that a preview can be sent to a colleague.

    What it names may be gone by then, and is left out without an error.
    """

    on = forms.ChoiceField(label="Page", required=False)
    source = forms.ChoiceField(
        label="Arriving from", required=False, choices={"": "Anywhere", **SOURCES}
    )
    region = forms.CharField(
        required=False, max_length=limits.LABEL_LENGTH, help_text="As your site or CDN names it."
    )

    def __init__(self, site: Site, query: QueryDict) -> None:
        super().__init__(query)
        self._site, self._live = site, live_site(site)
        self.reader = query.get("as", "")
        # Only a form that is drawn, or has a page to check, needs the list.
        self.fields["on"].choices = lambda: {  # type: ignore[attr-defined]
            "": "The front page",
            **self._page_names(query.get("on", "")),
        }
        self.is_valid()
        self.errors.clear()

    def _title(self, cms_id: str) -> str:
        return Truncator(self._live.config.candidate(cms_id).title).chars(60)

    @cached_property
    def readers(self) -> dict[str, tuple[str, PreviewAudience]]:
        choices = reader_choices(self._site)
        # The examples change with the news, and the chosen one has to stay.
        chosen = [self.reader.removeprefix(LIKES)] if self.reader.startswith(LIKES) else []
        for story in (*example_stories(self._site), *chosen):
            if title := self._title(story):
                reads = (story, *self._live.knowledge.index.related(story))
                label = f"A reader of stories like “{title}”"
                choices[LIKES + story] = (label, PreviewAudience(reads=reads))
        return choices

    def _page_names(self, chosen: str) -> dict[str, dict[str, str]]:
        published = self._site.articles.filter(SERVABLE, published_at__lte=timezone.now())
        newest_first = published.order_by("-published_at", "-pk").values_list("cms_id", "section")
        latest = list(newest_first[:STORIES_FOR_SECTIONS])
        sections = sorted({section for _, section in latest} - {""})
        ids = [chosen.removeprefix(STORY)] if chosen.startswith(STORY) else []
        ids += [cms_id for cms_id, _ in latest[:STORIES_OFFERED]]
        return {
            "A section’s page": {SECTION + name: name for name in sections},
            "A story’s page": {STORY + one: title for one in ids if (title := self._title(one))},
        }

    @property
    def context(self) -> dict[str, str]:
        return {name: value for name, value in self.cleaned_data.items() if value}

    @property
    def query(self) -> str:
        query = QueryDict(mutable=True)
        query.update(self.context | ({"as": self.reader} if self.reader else {}))
        return query.urlencode()

    @property
    def _chosen_reader(self) -> tuple[str, PreviewAudience]:
        return self.readers.get(self.reader, EVERYBODY) if self.reader else EVERYBODY

    @property
    def audience(self) -> PreviewAudience:
        _, reader = self._chosen_reader
        on = self.context.get("on", "")
        page = on.removeprefix(STORY) if on.startswith(STORY) else ""
        section = on.removeprefix(SECTION) if on.startswith(SECTION) else ""
        return replace(
            reader,
            page=page,
            section=self._live.config.candidate(page).story.section if page else section,
            source=self.context.get("source", ""),
            region=self.context.get("region", ""),
        )

    @property
    def words(self) -> str:
        """Empty if nothing is chosen."""
        if (audience := self.audience) == PreviewAudience():
            return ""
        parts = [self._chosen_reader[0]]
        if audience.page:
            parts.append(f"on the page of “{self._title(audience.page)}”")
        elif audience.section:
            parts.append(f"on the {audience.section} page")
        if audience.source:
            parts.append(f"arriving from {SOURCES[audience.source].lower()}")
        if audience.region:
            parts.append(f"in {audience.region}")
        return ", ".join(parts)
