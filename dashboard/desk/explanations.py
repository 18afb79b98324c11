"""Why an article is showing or not, in an editor's words."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple, assert_never

from dashboard.controls.listing import ControlRow, control_words
from dashboard.desk.wording import caller_words, goal_words, own_words
from dashboard.shell.formats import age, duration, percent, person, when
from dashboard.slots.conversion_words import about_story
from experiments.analytics.control_effects import HOW_TO_FREE
from experiments.analytics.recent_ctr import RecentCtr
from experiments.core.served import Reason
from experiments.engine.goals import GOALS
from experiments.serving import previews
from experiments.serving.obstacles import Control, obstacles
from experiments.serving.pools import Exclusion
from experiments.serving.previews import ArticlePreview, PreviewAudience, Previewer, SlotPreview
from experiments.serving.site_config import PinSpec
from newsroom.models import Article, AuditEntry, Pin, Rule, Slot
from newsroom.rule_kinds import BLOCK, FREEZE
from newsroom.slot_filters import unmet
from newsroom.wording import counted

COMES_BACK = "A pin or a boost brings it back."
OBSERVED = "The site is only being observed, so pins wait and readers get the editors’ order."
NEARLY_ALL = 0.97
SOME = 0.1


class ReasonWords(NamedTuple):
    label: str
    badge: str  # its colour
    because: str


REASONS = {
    Reason.BEST: ReasonWords("Best", "good", "for them it is the best one left, going by {goal}"),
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
    Reason.HELD: ReasonWords("Held", "warn", "no other card on your page has the shape for it"),
}


class Why(NamedTuple):
    status: str
    badge: str
    sentences: list[str]
    callers: tuple[str, ...] = ()  # whom it holds for, unless that is everybody


def share_of_readers(share: float) -> str:
    return "nearly all" if share > NEARLY_ALL else f"about {percent(max(share, 0.01), 0)} of"


class Explainer:
    """Pins and rules are those that the snapshot serves. The database only says who made them."""

    def __init__(
        self, article: Article, now: datetime, audience: PreviewAudience | None = None
    ) -> None:
        self.article, self.now = article, now
        live = previews.live_site(article.site)
        self._config = live.config
        self._previewer = Previewer(live, audience or PreviewAudience(), now.timestamp())
        self._candidate = live.config.candidate(article.cms_id)
        rules = Rule.standing(now).filter(site=article.site).select_related("slot", "article")
        pins = Pin.standing(now).filter(slot__site=article.site, starts_at__lte=now)
        self._rules = {rule.pk: rule for rule in rules}
        self._pins = {
            (pin.slot_id, pin.position - 1, pin.article.cms_id): pin
            for pin in pins.select_related("slot", "article").order_by("pk")
        }

    def everywhere(self) -> Why | None:
        """What keeps it out of every slot."""
        article = self.article
        if article.withdrawn_at:
            entries = AuditEntry.objects.filter(site=article.site, time__gte=article.withdrawn_at)
            entry = entries.filter(verb="withdraw", detail__article=article.pk).last()
            who = f" by {person(entry.actor)}" if entry else ""
            done = f"It was withdrawn{who} at {when(article.withdrawn_at)}."
            sentences = [done, "No slot shows it until someone restores it."]
            if article.unpublished or article.suspended_at:
                also = (
                    "It is unpublished in your CMS" if article.unpublished else "Its page is gone"
                )
                sentences.append(f"{also} too, so restoring it is not enough.")
            return Why("Withdrawn", "bad", sentences)
        if article.unpublished:
            entries = article.site.audit.filter(verb="unpublish", detail__article=article.pk)
            since = f" at {when(last.time)}" if (last := entries.first()) else ""
            back = "It comes back, with its pins, when it is published in your CMS."
            return Why("Unpublished", "bad", [f"It was unpublished{since}.", back])
        if article.suspended_at:
            gone = f"Its page on your site was found to be gone at {when(article.suspended_at)}."
            back = (
                "It comes back, with its pins, when the page does or your CMS publishes it again."
            )
            return Why("Suspended", "bad", [gone, back])
        if article.published_at and article.published_at > self.now:
            until = when(article.published_at)
            return Why("Under embargo", "warn", [f"It is not published until {until}."])
        return None

    def whys(self, slot: Slot) -> list[Why]:
        """One answer for each group of the slot's callers that has its own."""
        if not (callers := self._previewer.callers.get(slot.pk)):
            return [Why("Starting", "plain", ["This slot is new. Look again in a moment."])]
        answers: dict[tuple[str, ...], Why] = {}
        for caller in callers:
            why = self._why(slot, self._previewer.of(caller))
            why = answers.get(key := tuple(why.sentences), why)
            name = caller_words(caller, self._config.catalogue)
            answers[key] = why._replace(callers=(*why.callers, name))
        return list(answers.values()) if len(answers) > 1 else [why._replace(callers=())]

    def _told(self, slot: int, controls: list[Control]) -> list[str]:
        sentences = []
        for spec in controls:
            control = (
                self._pins.get((slot, spec.position, spec.article))
                if isinstance(spec, PinSpec)
                else self._rules.get(spec.id)
            )
            if control:
                other = control.article not in (None, self.article)
                about = f"“{control.article}”: " if other else ""
                who, period = person(control.created_by), ControlRow(control).period
                sentences.append(f"{about}{control_words(control)}, by {who}, {period}.")
        return sentences or ["That has just been lifted. Look again in a moment."] * bool(controls)

    def _why(self, slot: Slot, preview: SlotPreview) -> Why:
        pool, card = preview.pool, self._candidate
        own = preview.articles.get(card.id)
        rules = [rule for rule in pool.rules if rule.story == card.story.id]
        pins: list[Control] = [pin for pin in pool.slot.pins if pin.article == card.id]
        pins = [pin for pin in pins if pin.starts <= self.now.timestamp() < pin.until]
        if own and own.reason == Reason.PINNED:
            return Why("Pinned", "info", ["Every reader gets it.", *self._told(slot.pk, pins)])
        exclusion = None if card.id in preview.beyond_pool else pool.exclusion(card)
        if exclusion == Exclusion.BLOCKED:
            blocks: list[Control] = [rule for rule in rules if rule.kind == BLOCK.name]
            return Why("Blocked", "bad", self._told(slot.pk, blocks))
        if card.story.id in preview.page.context.left_out.get(slot.name, ()):
            return Why("Left out", "plain", ["The reader is on this story, or one of its topic."])
        if own and own.share:
            usual = card.id in preview.usual
            status, badge = ("Showing", "good") if usual else ("Sometimes", "plain")
            sentences = self._shown(slot, preview, own)
        elif exclusion:
            status, badge = "Not a candidate", "warn"
            sentences = [self._excluded(exclusion, slot, preview)]
        else:
            status, badge, sentences = "Not showing", "warn", self._left_out(slot, preview)
        if self._config.observe_only:
            sentences.append(OBSERVED)
        elif pins:
            sentences += ["Its pin has no effect here.", *self._told(slot.pk, pins)]
        if others := [text for text in self._told(slot.pk, [*rules]) if text not in sentences]:
            sentences += ["On this story:", *others]
        return Why(status, badge, sentences)

    def _shown(self, slot: Slot, preview: SlotPreview, own: ArticlePreview) -> list[str]:
        ((position, _),) = own.positions.most_common(1)
        ((reason, _),) = own.reasons.most_common(1)
        because = REASONS[reason].because.format(goal=goal_words(slot))
        who = share_of_readers(own.share).capitalize()
        shown = f"{who} readers get it, mostly at position {position}, because {because}."
        causes = self._elsewhere(preview)[1] + self._obstacles(preview)
        helped = [f"What helps it most: {own.because}."] if own.because else []
        return [shown, *helped, *causes, *self._figures(slot, preview, compare=not causes)]

    def _left_out(self, slot: Slot, preview: SlotPreview) -> list[str]:
        """It is in the pool, and no reader gets it."""
        pool, card = preview.pool, self._candidate
        for other in preview.articles.values():
            if other.share and other.candidate.story.id == card.story.id and not pool.observed:
                return [self._same_topic(other.candidate.title)]
        if not any(pool.fits(card, position) for position in range(pool.slot.size)):
            return [
                "On your page, its card has another shape than this slot’s positions.",
                HOW_TO_FREE,
            ]
        share, elsewhere = self._elsewhere(preview)
        if share > 1 - SOME:
            return elsewhere
        pinned = {
            (a.candidate.id, *a.positions)
            for a in preview.articles.values()
            if a.reason == Reason.PINNED
        }
        if len(pinned) >= pool.slot.size:
            pins = [pin for pin in pool.slot.pins if (pin.article, pin.position + 1) in pinned]
            return ["Every position is taken by a pin.", *self._told(slot.pk, [*pins])]
        if (
            len(pinned) == pool.slot.size - 1
            and 0 not in pool.pins
            and card.story.id in pool.never_lead
        ):
            return ["It may never lead, and this slot has no other position free."]
        return elsewhere + (self._obstacles(preview) or self._outranked(slot, preview))

    def _elsewhere(self, preview: SlotPreview) -> tuple[float, list[str]]:
        """The share of pages on which other slots have its story before this one can choose it."""
        share, sentences = 0.0, list[str]()
        if self._config.observe_only or preview.pool.slot.allow_repeats:
            return share, sentences
        for other in preview.beside:
            slot = other.pool.slot
            for there in other.articles.values():
                card, pinned = there.candidate, there.reason == Reason.PINNED
                first = (pinned or other.turn < preview.turn) and not slot.allow_repeats
                if first and card.story.id == self._candidate.story.id and there.share >= SOME:
                    share += there.share
                    what = (
                        "It" if card.id == self._candidate.id else f"“{card.title}”, on its topic,"
                    )
                    part = (
                        ""
                        if there.share > NEARLY_ALL
                        else f" for {share_of_readers(there.share)} readers"
                    )
                    twice = "no story appears twice on a page"
                    sentences.append(f"{what} is already in {slot.name}{part}, and {twice}.")
                    pins = [
                        p
                        for p in slot.pins
                        if p.article == card.id and p.position + 1 in there.positions
                    ]
                    sentences += self._told(slot.id, [*pins]) if pinned else []
        return share, sentences

    def _obstacles(self, preview: SlotPreview) -> list[str]:
        if not (found := obstacles(preview, self._candidate)):
            return []
        kinds = {"pin" if isinstance(c, PinSpec) else "rule" for c in found.controls}
        cause = min(kinds)
        if len(found.controls) > 1:
            cause = " and ".join(f"{kind}s" for kind in sorted(kinds))
        place = f"position {found.position}" + " or higher" * (found.position > 1)
        return [
            f"{share_of_readers(found.share).capitalize()} readers would get it at {place}, "
            f"but for the following {cause}.",
            *self._told(preview.pool.slot.id, found.controls),
        ]

    def _outranked(self, slot: Slot, preview: SlotPreview) -> list[str]:
        """By the reasons that the sampler gave for the stories that it chose instead."""
        reasons = sum((article.reasons for article in preview.articles.values()), Counter[Reason]())
        del reasons[Reason.PINNED], reasons[Reason.GUARANTEED], reasons[Reason.HELD]
        match max(reasons, key=reasons.__getitem__, default=None):
            case Reason.EDITORIAL:
                freezes = self._told(slot.pk, [*preview.pool.rules_of(FREEZE)])
                return ["Other stories stand above it in the editors’ order.", *freezes]
            case Reason.LATEST:
                return ["The slot shows the newest stories, and others are newer."]
            case Reason.RANDOM:
                return ["The slot chooses at random, so its turn comes rarely."]
        return [
            f"It competes, but going by {goal_words(slot)} the slot expects more of other stories.",
            *self._figures(slot, preview, compare=True),
        ]

    def _figures(self, slot: Slot, preview: SlotPreview, compare: bool) -> list[str]:
        """Click rates, only where they are the goal and bear the explanation out.

        A policy also weighs older hours, segments and age, so the two can differ.
        """
        rates = RecentCtr(slot.pk, slot.site.zone, self.now.timestamp())
        own = rates.of(self.article.cms_id)
        if not own.rate:
            return ["It has had no views here in the last three hours."]
        views = [f"It has had {counted(own.views, 'view')} here in the last three hours."]
        if not GOALS[slot.goal].plain_clicks:
            return views + about_story(preview.page.live, slot.name, self._candidate.story)
        text = (
            f"Corrected for position, {percent(own.rate.value)} click on it (between "
            f"{percent(own.rate.low)} and {percent(own.rate.high)}, "
            f"from {counted(own.views, 'view')})."
        )
        if self.article.cms_id in preview.usual or not compare:
            return [text]
        best = [a for a in preview.usual if preview.articles[a].reason == Reason.BEST]
        if not best or not (rival := rates.of(best[-1]).rate) or rival.value <= own.rate.value:
            return views
        title = preview.articles[best[-1]].candidate.title or best[-1]
        return [f"{text} The story to beat, “{title}”, has {percent(rival.value)}."]

    def _same_topic(self, title: str) -> str:
        return f"Its topic, {self.article.topic}, is shown by “{title}” instead."

    def _excluded(self, exclusion: Exclusion, slot: Slot, preview: SlotPreview) -> str:
        """The pool's own reason, in words."""
        article, spec = self.article, preview.pool.slot
        stays = " Its card stays on the page, after the picks." * preview.pool.offered
        match exclusion:
            case Exclusion.ABSENT | Exclusion.EMBARGOED | Exclusion.BLOCKED:
                # The database no longer says so, or `everywhere` would have told.
                return "It has just been let back in. Look again in a moment."
            case Exclusion.SAME_TOPIC:
                return self._same_topic(preview.pool.by_story()[self._candidate.story.id].title)
            case Exclusion.NOT_OFFERED:
                return (
                    "The page has its own cards, and it is not among them. Put it on the page in "
                    "your CMS; until then even a pin has to wait there."
                )
            case Exclusion.UNDATED:
                return "It has no publication time, so it enters no pool. A pin would show it."
            case Exclusion.FILTERED:
                labels, sentences = self._candidate.labels, []
                for condition in unmet(spec.conditions, labels):
                    own = "" if condition.excludes else own_words(article, condition)
                    sentences.append(f"This slot {condition.words(labels)}{own}.")
                return f"{' '.join(sentences)}{stays} A pin would show it."
            case Exclusion.TOO_OLD:
                old, limit = age(article.published_at), duration(spec.max_age)
                return f"It is {old} old, and the limit is {limit}.{stays} {COMES_BACK}"
            case Exclusion.PUSHED_OUT:
                latest = f"Only the latest {spec.pool_size} stories compete"
                return f"{latest}, and newer ones pushed it out. {COMES_BACK}"
        assert_never(exclusion)
