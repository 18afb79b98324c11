"""Why an article is showing or not, in an editor's words."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from dashboard.shell.formats import age, duration, number, percent, person, when
from experiments.analytics.recent_ctr import RecentCtr
from experiments.core.served import Reason
from experiments.serving.previews import ArticlePreview, SlotPreview
from newsroom.models import Article, AuditEntry, Pin, Rule, Slot

Kind = Rule.Kind
# A label, the colour of its badge, and what follows "because".
REASONS = {
    Reason.BEST: ("Best", "good", "for them it promises more clicks than the rest"),
    Reason.EXPLORING: ("On trial", "plain", "it may be better than it has had the chance to show"),
    Reason.PINNED: ("Pinned", "info", "an editor pinned it"),
    Reason.EDITORIAL: ("Editors’ order", "plain", "of its place in the editors’ order"),
    Reason.LATEST: ("Newest", "plain", "the slot shows the newest stories"),
    Reason.RANDOM: ("Random", "plain", "the slot chooses at random"),
    Reason.BOOSTED: ("Boosted", "warn", "an editor gave it extra weight"),
    Reason.GUARANTEED: ("Guaranteed", "warn", "an editor guaranteed it views"),
    Reason.KEPT: ("Kept", "plain", "readers had seen it there earlier in their visit"),
    Reason.BACKFILL: ("Filling in", "plain", "other slots had taken this slot’s own stories"),
}


@dataclass(frozen=True)
class Why:
    slot: Slot
    status: str
    badge: str
    sentences: list[str]


def period_words(control: Pin | Rule, now: datetime) -> str:
    start = f"from {when(control.starts_at)} " if control.starts_at > now else ""
    return start + (f"until {when(control.until)}" if control.until else "until lifted")


def control_words(control: Pin | Rule) -> str:
    """What it does, leaving out the article."""
    if isinstance(control, Pin):
        return f"Pinned at position {control.position} of {control.slot}"
    value, where = control.value or 0, control.slot or "every slot"
    words: dict[str, str] = {
        Kind.BLOCK: f"Blocked from {where}",
        Kind.NEVER_LEAD: f"Never leads in {control.slot or 'any slot'}",
        Kind.BOOST: f"{'Boosted' if value >= 1 else 'Held back'} ×{value:g}, fading, in {where}",
        Kind.NEWS_VALUE: f"News value {value:g} of 5 in {where}",
        Kind.GUARANTEE: f"Guaranteed {number(value)} views in {where}",
        Kind.SECTION_CAP: f"At most {value:g} from {control.section or 'each section'} in {where}",
        Kind.FREEZE: f"Frozen to the editors’ order: {where}",
    }
    return words[control.kind]


class Explainer:
    def __init__(self, article: Article, drawn: Mapping[int, SlotPreview], now: datetime) -> None:
        self.article, self.drawn, self.now = article, drawn, now
        same_story = Q(article__topic=article.topic) if article.topic else Q(article=article)
        rules = Rule.standing(now).filter(same_story | Q(article=None), site=article.site)
        self._rules = list(rules.filter(starts_at__lte=now).select_related("slot"))
        self._pins = list(Pin.standing(now).filter(article=article).select_related("slot"))

    def _order(self, control: Pin | Rule) -> str:
        who = person(control.created_by)
        return f"{control_words(control)}, by {who}, {period_words(control, self.now)}."

    def everywhere(self) -> tuple[str, str, str] | None:
        """What keeps it out of every slot, as status, badge and sentence."""
        article = self.article
        if article.withdrawn_at:
            entries = AuditEntry.objects.filter(site=article.site, time__gte=article.withdrawn_at)
            entry = entries.filter(verb="withdraw", detail__article=article.pk).last()
            who = f" by {person(entry.actor)}" if entry else ""
            return (
                "Withdrawn",
                "bad",
                f"It was withdrawn{who} at {when(article.withdrawn_at)}. "
                "No slot shows it until someone restores it.",
            )
        if article.published_at and article.published_at > self.now:
            return (
                "Under embargo",
                "warn",
                f"It is not published until {when(article.published_at)}.",
            )
        return None

    def why(self, slot: Slot) -> Why:
        if barred := self.everywhere():
            return Why(slot, barred[0], barred[1], [barred[2]])
        if slot.pk not in self.drawn:
            return Why(slot, "Starting", "plain", ["This slot is new. Look again in a moment."])
        drawn = self.drawn[slot.pk]
        rules = [rule for rule in self._rules if rule.slot_id in (None, slot.pk)]
        if blocks := [rule for rule in rules if rule.kind == Kind.BLOCK]:
            return Why(slot, "Blocked", "bad", [self._order(blocks[0])])
        orders = [self._order(pin) for pin in self._pins if pin.slot_id == slot.pk]
        orders += [self._order(rule) for rule in rules if rule.kind != Kind.SECTION_CAP]
        if slot.site.observe_only:
            orders.append("The site is only being observed, so pages keep the editors’ order.")
        placing = drawn.placings.get(self.article.cms_id)
        if placing and placing.reason == Reason.PINNED:
            return Why(slot, "Pinned", "info", ["Every reader gets it.", *orders])
        if placing and placing.reason is not None:
            position = placing.positions.most_common(1)[0][0]
            share = percent(max(placing.share, 0.01), 0)
            who = "Nearly all" if placing.share > 0.97 else f"About {share} of"
            because = REASONS[placing.reason][2]
            shown = f"{who} readers get it, mostly at position {position}, because {because}."
            usual = placing.card.id in drawn.usual
            status, badge = ("Showing", "good") if usual else ("Sometimes", "plain")
            return Why(slot, status, badge, [shown, *self._form(slot, drawn), *orders])
        if placing:
            return Why(slot, "Not showing", "warn", [*self._loses(slot, drawn, rules), *orders])
        return Why(slot, "Not a candidate", "warn", [self._outside(slot, drawn), *orders])

    def _form(self, slot: Slot, drawn: SlotPreview) -> list[str]:
        forms = RecentCtr(slot.pk, slot.site.zone, self.now.timestamp())
        own = forms.of(self.article.cms_id)
        if not own.rate:
            return ["It has had no views here in the last three hours."]
        text = (
            f"Corrected for position, {percent(own.rate.value)} click on it (between "
            f"{percent(own.rate.low)} and {percent(own.rate.high)}, "
            f"from {number(own.views)} views)."
        )
        chosen = [a for a in drawn.usual if drawn.placings[a].reason != Reason.PINNED]
        if (
            chosen
            and self.article.cms_id not in drawn.usual
            and (last := forms.of(chosen[-1]).rate)
        ):
            title = drawn.placings[chosen[-1]].card.title or chosen[-1]
            text += f" The story to beat, “{title}”, has {percent(last.value)}."
        return [text]

    def _loses(self, slot: Slot, drawn: SlotPreview, rules: list[Rule]) -> list[str]:
        article, pool = self.article, drawn.pool
        for other in self.drawn.values():
            there: ArticlePreview | None = other.placings.get(article.cms_id)
            name = other.pool.slot.name
            repeats = slot.allow_repeats or other.pool.slot.allow_repeats
            if name in drawn.beside and there and there.share >= 0.5 and not repeats:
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
        sections = [drawn.placings[a].card.story.section.lower() for a in drawn.usual]
        own = article.section.lower()
        caps = {rule.section.lower(): rule for rule in rules if rule.kind == Kind.SECTION_CAP}
        cap = caps.get(own) or caps.get("")
        if own and cap and sections.count(own) >= (cap.value or 0):
            full = f"{article.section} has all the places that it may have."
            return [full, self._order(cap), *self._form(slot, drawn)]
        return ["It competes, but other stories promise more clicks.", *self._form(slot, drawn)]

    def _outside(self, slot: Slot, drawn: SlotPreview) -> str:
        article = self.article
        for placing in drawn.placings.values():
            if placing.card.story.id == article.story:
                return f"Its topic, {article.topic}, is shown by “{placing.card.title}” instead."
        if drawn.pool.offered:
            return (
                "Your page names this slot’s candidates, and it is not among them. Put it on the "
                "page in your CMS; until then even a pin has to wait."
            )
        if not article.published_at:
            return "It has no publication time, so it enters no pool. A pin would show it."
        if slot.sections and article.section.lower() not in {s.lower() for s in slot.sections}:
            own = f"in {article.section}" if article.section else "in no section"
            return f"This slot takes only {', '.join(slot.sections)}; this story is {own}."
        limit = slot.max_age_hours and slot.max_age_hours * 3600
        if limit and (self.now - article.published_at).total_seconds() >= limit:
            cause = f"It is {age(article.published_at)} old, and the limit is {duration(limit)}."
        else:
            cause = (
                f"Only the latest {slot.pool_size} stories compete, and newer ones pushed it out."
            )
        return f"{cause} A pin or a boost brings it back."
