"""When a pin or a rule really held, from the controls themselves and the audit log."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import TypeVar

from django.db.models import Q, QuerySet

from experiments.core.periods import HOUR
from experiments.models import StoryHour, StoryMinute
from newsroom.folding import caseless
from newsroom.models import Pin, Rule, Slot
from newsroom.models.controls import Control
from newsroom.rule_kinds import BLOCK, NEVER_LEAD

C = TypeVar("C", bound=Control)
Span = tuple[float, float]
# The audit log's verbs that give a story back, and those that had taken it away.
RETURNS = {"restore": "withdraw", "republish": "unpublish", "release": "suspend"}


def during(controls: QuerySet[C], start: float, end: float) -> QuerySet[C]:
    """Those that had been made, had started and had not ended at some time in between."""
    since, until = (datetime.fromtimestamp(time, UTC) for time in (start, end))
    begun = controls.filter(starts_at__lt=until, created_at__lt=until)
    return begun.exclude(until__lte=since).exclude(ended_at__lte=since)


def lifetime(control: Control, now: float) -> Span:
    """A start can be given in the past, but nothing holds before it is made."""
    ends = [moment.timestamp() for moment in (control.until, control.ended_at) if moment]
    return max(control.starts_at, control.created_at).timestamp(), min([now, *ends])


def overlap(spans: Iterable[Span], start: float, end: float) -> float:
    return sum(max(0, min(b, end) - max(a, start)) for a, b in spans)


def _without(spans: list[Span], gaps: Iterable[Span]) -> list[Span]:
    for start, end in gaps:
        if start < end:
            parts = [part for a, b in spans for part in ((a, min(b, start)), (max(a, end), b))]
            spans = [(a, b) for a, b in parts if a < b]
    return [(a, b) for a, b in spans if a < b]


def _subject(rule: Rule) -> tuple[object, ...]:
    return rule.kind, rule.slot_id, rule.article and rule.article.story, caseless(rule.section)


class ControlTimes:
    """A slot's pins and rules between two times, oldest first. It knows nothing outside them."""

    def __init__(self, slot: Slot, start: float, end: float, now: float) -> None:
        rules = slot.site.rules.filter(Q(slot=slot) | Q(slot=None))
        self.pins = _listed(during(slot.pins.all(), start, end))
        self.rules = _listed(during(rules, start, end))
        self._slot = slot
        self._lapses: dict[tuple[str, int], list[Span]] = defaultdict(list)
        self._left: dict[tuple[str, int], float] = {}  # by verb and article
        if controls := [*self.pins, *self.rules]:
            self._read_log(min(control.created_at for control in controls))
        self._rules = {
            rule: _without([lifetime(rule, now)], self._lapses["rule", rule.pk])
            for rule in self.rules
        }
        self._pins = {pin: _without([lifetime(pin, now)], self._barred(pin)) for pin in self.pins}

    def _read_log(self, since: datetime) -> None:
        """Absences that have ended, and liftings that were undone."""
        undone = Q(verb__in=["unpin", "end_rule"], undone_at__isnull=False)
        entries = self._slot.site.audit.filter(
            undone | Q(verb__in=[*RETURNS, *RETURNS.values()]), time__gte=since
        )
        for entry in entries.order_by("pk"):
            time, article = entry.time.timestamp(), entry.detail.get("article")
            if entry.verb in RETURNS.values():
                self._left[entry.verb, article] = time
            elif entry.verb in RETURNS:
                left = self._left.pop((RETURNS[entry.verb], article), -math.inf)
                self._lapses["article", article].append((left, time))
            elif entry.undone_at:
                kind = "pin" if entry.verb == "unpin" else "rule"
                self._lapses[kind, entry.detail[kind]].append((time, entry.undone_at.timestamp()))

    def _barred(self, pin: Pin) -> Iterator[Span]:
        article = pin.article
        yield from self._lapses["pin", pin.pk]
        yield from self._lapses["article", article.pk]
        for since in filter(None, (article.withdrawn_at, article.suspended_at)):
            yield since.timestamp(), math.inf
        if article.unpublished:
            yield self._left.get(("unpublish", article.pk), -math.inf), math.inf
        if pin.begins > pin.starts_at and not self._shown_before_publication(pin):
            yield -math.inf, pin.begins.timestamp()
        kinds = [BLOCK.name, *([NEVER_LEAD.name] if pin.position == 1 else [])]
        for rule, spans in self._rules.items():
            if rule.kind in kinds and rule.article and rule.article.story == article.story:
                yield from spans

    def _shown_before_publication(self, pin: Pin) -> bool:
        """Then that was no embargo: the CMS has since moved the date."""
        start, end = pin.starts_at.timestamp(), pin.begins.timestamp()
        own = Q(slot_id=self._slot.pk, article=pin.article.cms_id)
        minutes = StoryMinute.objects.filter(own, time__range=(start - 60, end - 60))
        hours = StoryHour.objects.filter(own, time__range=(start - HOUR, end - HOUR))
        return minutes.exists() or hours.exists()

    def held(self, control: Pin | Rule) -> list[Span]:
        """In order of time, and without the times when a newer one had its place."""
        if isinstance(control, Rule):
            alike = (
                r for r in self.rules if r.pk > control.pk and _subject(r) == _subject(control)
            )
            return _without(self._rules[control], (s for r in alike for s in self._rules[r]))
        if not (own := self._pins[control]):
            return []
        newer = (
            span
            for pin, spans in self._pins.items()
            for span in spans
            if span[0] < own[-1][1] and span[1] > own[0][0] and pin.pk > control.pk
            if pin.position == control.position or pin.article.story == control.article.story
        )
        return _without(own, newer)


def _listed(controls: QuerySet[C]) -> list[C]:
    return list(controls.select_related("article__topic").defer("article__text").order_by("pk"))
