"""Finding the id rule under which the feeds' stories are the cards on the site's pages."""

from collections import defaultdict
from typing import NamedTuple

from experiments.analytics.offered import offered_ids
from experiments.core.bulk import chunks
from newsroom.intake.ids import ID_PARTS, id_by
from newsroom.models import Feed, FeedEntry, Site
from newsroom.models.feeds import IdSource

RECENT_ENTRIES = 2000


class Proposal(NamedTuple):
    rule: str
    feeds: list[Feed]
    cards: int
    stored: str  # an example
    on_page: str


def propose_id_rule(site: Site, now: float) -> Proposal | None:
    feeds = {feed.source: feed for feed in site.feeds.all()}
    cards = set(offered_ids(site, now)) if feeds else set()
    unknown = set(cards)
    for ids in chunks(cards):
        described = site.articles.filter(cms_id__in=ids, placeholder=False)
        unknown.difference_update(described.values_list("cms_id", flat=True))
    if not unknown:
        return None
    entries = FeedEntry.objects.filter(source__in=feeds).exclude(id_from="").order_by("-pk")
    columns = "source", "article__cms_id", *ID_PARTS
    gains: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)  # by rule and feed
    losses: dict[tuple[str, str], int] = defaultdict(int)
    for source, cms_id, *parts in entries.values_list(*columns)[:RECENT_ENTRIES]:
        for rule in IdSource.values:
            if (new := id_by(rule, *parts)) in unknown:
                gains[rule, source][new] = cms_id
            elif new != cms_id and cms_id in cards:
                losses[rule, source] += 1
    proposals = []
    for rule in IdSource.values:
        better = [source for source in feeds if len(gains[rule, source]) > losses[rule, source]]
        if found := {new: old for source in better for new, old in gains[rule, source].items()}:
            chosen, example = [feeds[source] for source in better], min(found)
            proposals.append(Proposal(rule, chosen, len(found), found[example], example))
    return max(proposals, key=lambda proposal: proposal.cards, default=None)
