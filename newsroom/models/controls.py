"""Pins and rules. They end but are never deleted, so that history can be explained."""

from datetime import datetime
from typing import Self

from django.db import models
from django.utils import timezone

from newsroom import limits, rule_kinds
from newsroom.models.articles import Article
from newsroom.models.sites import Site
from newsroom.models.slots import Slot
from newsroom.validators import validate_moment


class Control(models.Model):
    starts_at = models.DateTimeField(default=timezone.now, validators=[validate_moment])
    until = models.DateTimeField(null=True, blank=True, validators=[validate_moment])
    ended_at = models.DateTimeField(null=True, blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    created_by = models.CharField(max_length=limits.LABEL_LENGTH, editable=False)

    class Meta:
        abstract = True

    @classmethod
    def standing(cls, now: datetime | None = None) -> "models.QuerySet[Self]":
        """Those that have not ended. `actions.effects` tells which of them are in force."""
        return cls._default_manager.filter(ended_at=None).exclude(until__lte=now or timezone.now())

    @property
    def is_standing(self) -> bool:
        return not self.ended_at and not (self.until and self.until <= timezone.now())

    @property
    def begins(self) -> datetime:
        return self.starts_at


class Pin(Control):
    slot = models.ForeignKey(Slot, models.CASCADE, related_name="pins")
    article = models.ForeignKey(Article, models.CASCADE, related_name="pins")
    position = models.PositiveSmallIntegerField(default=1)

    def __str__(self) -> str:
        return f"“{self.article}” at position {self.position} of {self.slot}"

    @property
    def site(self) -> Site:
        return self.slot.site

    @property
    def begins(self) -> datetime:
        """A pin waits for its story's embargo."""
        return max(self.starts_at, self.article.published_at or self.starts_at)

    def same_place(self) -> models.Q:
        """Selects the pins in its slot that have its position or its story."""
        either = models.Q(position=self.position) | self.article.same_story()
        return either & models.Q(slot=self.slot)


class Rule(Control):
    site = models.ForeignKey(Site, models.CASCADE, related_name="rules")
    kind = models.CharField(max_length=16, choices=rule_kinds.choices)
    slot = models.ForeignKey(
        Slot, models.CASCADE, null=True, blank=True, related_name="rules", help_text="Empty: all."
    )
    article = models.ForeignKey(
        Article, models.CASCADE, null=True, blank=True, related_name="rules"
    )
    section = models.CharField(max_length=limits.LABEL_LENGTH, blank=True)
    value = models.FloatField(null=True, blank=True)

    def __str__(self) -> str:
        amount = "" if self.value is None else f" {self.value:,.10g}"
        subject = f" for “{self.article}”" if self.article else ""
        section = f" for {self.section}" if self.section else ""
        return f"{self.definition.label}{amount}{subject}{section} in {self.slot or 'every slot'}"

    @property
    def definition(self) -> rule_kinds.RuleKind:
        return rule_kinds.RULE_KINDS[self.kind]

    def same_subject(self) -> models.Q:
        """Selects the rules of its kind for its slot and story, whatever their section."""
        story = self.article.same_story() if self.article else models.Q(article=None)
        return story & models.Q(site=self.site, kind=self.kind, slot=self.slot)
