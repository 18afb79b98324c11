"""Why an article is showing or not, in an editor's words."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple, assert_never

from django.db.models import Q

from dashboard.controls.listing import ControlRow, control_words
from dashboard.shell.formats import age, duration, number, percent, person, when
from experiments.analytics.recent_ctr import RecentCtr
from experiments.core.served import Reason
from experiments.serving.config_loader import as_candidate
from experiments.serving.pools import Exclusion
from experiments.serving.previews import SlotPreview
from newsroom.models import Article, AuditEntry, Pin, Rule, Slot
from newsroom.rule_kinds import BLOCK, SECTION_CAP

COMES_BACK = "A pin or a boost brings it back."


class ReasonWords(NamedTuple):
    label: str
    badge: str  # its colour
    because: str


REASONS = {
    Reason.BEST: ReasonWords("Best", "good", "for them it promises more clicks than the rest"),
    Reason.EXPLORING: ReasonWords(
        "On trial", "plain", "it may be better than it has had the chance to show"
    ),
    Reason.PINNED: ReasonWords("Pinned", "info", "an editor pinned it"),
    Reason.EDITORIAL: ReasonWords("Editors’ order", "plain", "of its place in the editors’ order"),
    Reason.LATEST: ReasonWords("Newest", "plain", "the slot shows the newest stories"),
    Reason.RANDOM: ReasonWords("Random", "plain", "the slot chooses at random"),
    Reason.BOOSTED: ReasonWords("Boosted", "warn", "an editor gave it extra weight"),
    Reason.GUARANTEED: ReasonWords("Guaranteed", "warn", "an editor guaranteed it views"),
    Reason.KEPT: ReasonWords("Kept", "plain", "readers had seen it there earlier in their visit"),
    Reason.BACKFILL: ReasonWords(
        "Filling in", "plain", "other slots had taken this slot’s own stories"
    ),
}


class Why(NamedTuple):
    status: str
    badge: str
    sentences: list[str]


def _sentence(control: Pin | Rule) -> str:
    return (
        f"{control_words(control)}, by {person(control.created_by)}, {ControlRow(control).period}."
    )


class Explainer:
    def __init__(
        self, article: Article, previews: Mapping[int, SlotPreview], now: datetime
    ) -> None:
        self.article, self.previews, self.now = article, previews, now
        self._candidate = as_candidate(article)
        rules = Rule.standing(now).filter(article.same_story() | Q(article=None), site=article.site)
        self._rules = list(rules.filter(starts_at__lte=now).select_related("slot"))
        self._pins = list(Pin.standing(now).filter(article=article).select_related("slot"))

    def everywhere(self) -> Why | None:
        """What keeps it out of every slot."""
        article = self.article
        if article.withdrawn_at:
            entries = AuditEntry.objects.filter(site=article.site, time__gte=article.withdrawn_at)
            entry = entries.filter(verb="withdraw", detail__article=article.pk).last()
            who = f" by {person(entry.actor)}" if entry else ""
            done = f"It was withdrawn{who} at {when(article.withdrawn_at)}."
            return Why("Withdrawn", "bad", [done, "No slot shows it until someone restores it."])
        if article.published_at and article.published_at > self.now:
            until = when(article.published_at)
            return Why("Under embargo", "warn", [f"It is not published until {until}."])
        return None

    def why(self, slot: Slot) -> Why:
        if not (preview := self.previews.get(slot.pk)):
            return Why("Starting", "plain", ["This slot is new. Look again in a moment."])
        rules = [rule for rule in self._rules if rule.slot_id in (None, slot.pk)]
        controls = [_sentence(pin) for pin in self._pins if pin.slot_id == slot.pk]
        controls += [_sentence(rule) for rule in rules if rule.kind != SECTION_CAP.name]
        if slot.site.observe_only:
            controls.append("The site is only being observed, so pages keep the editors’ order.")

        own = preview.articles.get(self.article.cms_id)
        if own and own.reason == Reason.PINNED:
            return Why("Pinned", "info", ["Every reader gets it.", *controls])
        if own and own.reason is not None:
            ((position, _),) = own.positions.most_common(1)
            share = percent(max(own.share, 0.01), 0)
            who = "Nearly all" if own.share > 0.97 else f"About {share} of"
            because = REASONS[own.reason].because
            shown = f"{who} readers get it, mostly at position {position}, because {because}."
            usual = self.article.cms_id in preview.usual
            status, badge = ("Showing", "good") if usual else ("Sometimes", "plain")
            return Why(status, badge, [shown, *self._click_rate(slot, preview), *controls])
        exclusion = preview.pool.exclusion(self._candidate)
        if exclusion is None:
            return Why("Not showing", "warn", [*self._loses(slot, preview, rules), *controls])
        blocks = [_sentence(rule) for rule in rules if rule.kind == BLOCK.name]
        if exclusion == Exclusion.BLOCKED and blocks:
            return Why("Blocked", "bad", blocks[:1])
        return Why("Not a candidate", "warn", [self._excluded(exclusion, slot, preview), *controls])

    def _click_rate(self, slot: Slot, preview: SlotPreview) -> list[str]:
        rates = RecentCtr(slot.pk, slot.site.zone, self.now.timestamp())
        own = rates.of(self.article.cms_id)
        if not own.rate:
            return ["It has had no views here in the last three hours."]
        text = (
            f"Corrected for position, {percent(own.rate.value)} click on it (between "
            f"{percent(own.rate.low)} and {percent(own.rate.high)}, "
            f"from {number(own.views)} views)."
        )
        chosen = [a for a in preview.usual if preview.articles[a].reason != Reason.PINNED]
        if (
            chosen
            and self.article.cms_id not in preview.usual
            and (last := rates.of(chosen[-1]).rate)
        ):
            title = preview.articles[chosen[-1]].candidate.title or chosen[-1]
            text += f" The story to beat, “{title}”, has {percent(last.value)}."
        return [text]

    def _loses(self, slot: Slot, preview: SlotPreview, rules: list[Rule]) -> list[str]:
        article, pool = self.article, preview.pool
        for other in self.previews.values():
            there = other.articles.get(article.cms_id)
            name = other.pool.slot.name
            repeats = slot.allow_repeats or other.pool.slot.allow_repeats
            if name in preview.beside and there and there.share >= 0.5 and not repeats:
                return [f"It is already in {name}, and no story appears twice on a page."]
        if len(pool.pins) >= slot.size:
            return ["Every position is taken by a pin."]
        if slot.size == 1 and article.story in pool.never_lead:
            return ["It may never lead, and this slot has only a lead."]
        policies = {bucket.policy for bucket in pool.slot.range_buckets}
        if pool.frozen or slot.site.observe_only or policies == {"editorial"} or slot.holdout == 1:
            return ["Other stories stand above it in the editors’ order."]
        if policies == {"latest"}:
            return ["The slot shows the newest stories, and others are newer."]
        sections = [preview.articles[a].candidate.story.section.lower() for a in preview.usual]
        own = article.section.lower()
        caps = {rule.section.lower(): rule for rule in rules if rule.kind == SECTION_CAP.name}
        cap = caps.get(own) or caps.get("")
        if own and cap and sections.count(own) >= (cap.value or 0):
            full = f"{article.section} has all the places that it may have."
            return [full, _sentence(cap), *self._click_rate(slot, preview)]
        return [
            "It competes, but other stories promise more clicks.",
            *self._click_rate(slot, preview),
        ]

    def _excluded(self, exclusion: Exclusion, slot: Slot, preview: SlotPreview) -> str:
        """The pool's own reason, in words."""
        article, spec = self.article, preview.pool.slot
        match exclusion:
            case Exclusion.WITHDRAWN | Exclusion.EMBARGOED | Exclusion.BLOCKED:
                # The database no longer says so, or this would have been told with its author.
                return "It has just been let back in. Look again in a moment."
            case Exclusion.SAME_TOPIC:
                title = preview.pool.by_story()[article.story].title
                return f"Its topic, {article.topic}, is shown by “{title}” instead."
            case Exclusion.NOT_OFFERED:
                return (
                    "Your page names this slot’s candidates, and it is not among them. Put it on "
                    "the page in your CMS; until then even a pin has to wait."
                )
            case Exclusion.UNDATED:
                return "It has no publication time, so it enters no pool. A pin would show it."
            case Exclusion.OTHER_SECTION:
                own = f"in {article.section}" if article.section else "in no section"
                return f"This slot takes only {', '.join(slot.sections)}; this story is {own}."
            case Exclusion.TOO_OLD:
                old, limit = age(article.published_at), duration(spec.max_age)
                return f"It is {old} old, and the limit is {limit}. {COMES_BACK}"
            case Exclusion.PUSHED_OUT:
                latest = f"Only the latest {spec.pool_size} stories compete"
                return f"{latest}, and newer ones pushed it out. {COMES_BACK}"
        assert_never(exclusion)
