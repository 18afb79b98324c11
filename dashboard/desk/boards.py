"""The desk's board for each slot: the stories that readers get, and the next in line."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from zlib import crc32

from django.utils import timezone

from dashboard.controls.listing import ControlRow
from dashboard.desk.explanations import REASONS, ReasonWords
from dashboard.desk.wording import caller_words, goal_words
from dashboard.shell import figures
from dashboard.shell.formats import duration
from dashboard.shell.tables import PageColumn, PageTable
from experiments.analytics.recent_ctr import RecentCtr, StoryCtr
from experiments.core.served import Reason
from experiments.engine.goals import GOALS
from experiments.engine.policies import POLICY_LABELS
from experiments.models import Experiment, GreedyTopic, HeadlineTest
from experiments.serving import previews
from experiments.serving.previews import ArticlePreview, PreviewAudience, Previewer, SlotPreview
from newsroom.models import Pin, Site, Slot
from newsroom.models.articles import SERVABLE
from newsroom.slot_filters import conditions_of

CONTENDERS = 3  # rows below the page itself, unless one slot is in focus
COLUMNS = [
    PageColumn("Position", "number"),
    PageColumn("Story", "title"),
    PageColumn("Id"),
    PageColumn("Reason"),
    PageColumn("Share of readers", "percent"),
    PageColumn("Views", "number"),
    PageColumn("Clicks", "number"),
    *(PageColumn(label, "percent") for label in ("CTR at position 1", "Low", "High")),
    PageColumn("Trend", "signed"),
    PageColumn("Published", "time"),
    PageColumn("Helped by"),
]


@dataclass
class DeskRow:
    position: int | None  # on the page that most readers get
    preview: ArticlePreview
    rates: RecentCtr
    pin: ControlRow | None
    pk: int | None = None  # of the article, if the catalogue has it
    test: int | None = None

    @cached_property
    def ctr(self) -> StoryCtr:
        return self.rates.of(self.preview.candidate.id)

    @property
    def reason(self) -> ReasonWords | None:
        if (reason := self.preview.reason) == Reason.BEST and not self.position:
            return REASONS[Reason.BEST]._replace(label="Best for some", badge="plain")
        return None if reason is None else REASONS[reason]

    @property
    def because(self) -> str:
        return "" if self.pin else self.preview.because

    @property
    def thumbnail(self) -> tuple[int, str] | None:
        """A key that changes with the address, and the address. Browsers load only HTTPS here."""
        address = self.preview.candidate.image_url
        key = crc32(f"{self.preview.candidate.id} {address}".encode())
        return (key, address) if address.lower().startswith("https:") else None

    def exported(self) -> list[object]:
        article, ctr = self.preview.candidate, self.ctr
        about = [self.position, article.title, article.id, self.reason.label if self.reason else ""]
        counts = [self.preview.share, ctr.views, ctr.clicks, *(ctr.rate or [None] * 3)]
        return [*about, *counts, ctr.trend, article.story.published, self.because]


@dataclass
class Board:
    slot: Slot
    preview: SlotPreview | None
    rows: list[DeskRow]
    table: PageTable
    greedy: GreedyTopic | None
    experiment: Experiment | None
    callers: dict[str, str]  # by key
    caller: str  # the key of the one that is shown

    @property
    def illustrated(self) -> bool:
        return any(row.thumbnail for row in self.rows)

    @property
    def filtered_out(self) -> str:
        """For a slot that is empty although the site has published stories."""
        published = self.slot.site.articles.filter(SERVABLE, published_at__lte=timezone.now())
        parts = [condition.words() for condition in conditions_of(self.slot)]
        if hours := self.slot.max_age_hours:
            parts.append(f"takes nothing older than {duration(hours * 3600)}")
        return f"It {'; it '.join(parts)}." if parts and published.exists() else ""

    @property
    def other_goal(self) -> str:
        return "" if GOALS[self.slot.goal].plain_clicks else goal_words(self.slot)

    @property
    def policy(self) -> str:
        return POLICY_LABELS.get(self.slot.policy, self.slot.policy)


def _rows(
    slot: Slot, preview: SlotPreview, controls: list[ControlRow], now: datetime
) -> list[DeskRow]:
    rates = RecentCtr(slot.pk, slot.site.zone, now.timestamp())
    pins = {
        pin.article.cms_id: row
        for row in reversed(controls)
        if isinstance(pin := row.control, Pin) and pin.slot_id == slot.pk and pin.starts_at <= now
    }
    rows = [
        DeskRow(
            preview.usual.get(article),
            own,
            rates,
            pins.get(article) if own.reason == Reason.PINNED else None,
        )
        for article, own in preview.articles.items()
    ]
    # Shares are rounded so that the rows do not swap places with every draw.
    return sorted(
        rows,
        key=lambda row: (
            row.position or 99,
            -round(row.preview.share * 10),
            -rates.views_of(row.preview.candidate.id),
        ),
    )


def boards(
    site: Site,
    slots: list[Slot],
    audience: PreviewAudience,
    controls: list[ControlRow],
    whole: bool,
    caller_key: str = "",
) -> list[Board]:
    """`whole`: with every candidate. Each board is for the slot's main caller, or the one named."""
    ids, now = {slot.pk for slot in slots}, timezone.now()
    live = previews.live_site(site)
    previewer = Previewer(live, audience, now.timestamp())
    greedy = {g.slot_id: g for g in GreedyTopic.objects.filter(slot__in=ids, bucket_id=0)}
    running = Experiment.objects.filter(slot__in=ids, standing=False, status="running")
    experiments = {experiment.slot_id: experiment for experiment in running}
    found = []
    for slot in slots:
        callers = {caller.key: caller for caller in previewer.callers.get(slot.pk, [])}
        key = caller_key if caller_key in callers else next(iter(callers), "")
        names = {k: caller_words(caller, live.config.catalogue) for k, caller in callers.items()}
        preview = previewer.of(callers[key]) if callers else None
        rows = _rows(slot, preview, controls, now) if preview else []
        if preview and not whole:
            del rows[len(preview.usual) + CONTENDERS :]
        table = PageTable(f"slot-{slot.pk}", COLUMNS, [row.exported() for row in rows], slot.name)
        about = greedy.get(slot.pk), experiments.get(slot.pk)
        found.append(Board(slot, preview, rows, table, *about, names, key))
    rows = [row for board in found for row in board.rows]
    stories = figures.Stories(site, [row.preview.candidate.id for row in rows])
    shown = [story.pk for story in stories.values()]
    testing = HeadlineTest.objects.filter(article__in=shown, status="running", serving=True)
    tests = dict(testing.values_list("article_id", "pk"))
    for row in rows:
        row.pk = stories[row.preview.candidate.id].pk
        row.test = tests.get(row.pk or 0)
    return found
