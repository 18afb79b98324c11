"""Coarser sums of the rollups, so that a page reads thousands of rows however long its period.

A day holds the hours that start in that UTC day.
"""

from django.db import models

from experiments.models.rollups import Counts
from newsroom import limits


class SlotMinute(Counts):
    pk = models.CompositePrimaryKey("slot_id", "time")
    pinned_views = models.BigIntegerField(default=0)  # that were not muted
    muted_views = models.BigIntegerField(db_default=0)
    muted_clicks = models.BigIntegerField(db_default=0)


class BucketHour(Counts):
    """Page views are counted in the rows that are not `pinned`."""

    pk = models.CompositePrimaryKey("slot_id", "time", "phase_id", "bucket_id", "pinned")
    phase_id = models.IntegerField()
    bucket_id = models.IntegerField()
    pinned = models.BooleanField()
    pages = models.BigIntegerField(default=0)
    page_clicks = models.BigIntegerField(db_default=0)  # in any slot of the page, or outside them


class StoryDay(Counts):
    pk = models.CompositePrimaryKey("slot_id", "time", "article")
    article = models.CharField(max_length=limits.ID_LENGTH)

    class Meta:
        indexes = [models.Index(fields=["article", "time"])]


class CutDay(Counts):
    class Cut(models.IntegerChoices):
        POSITION = 0
        DEVICE = 1
        SEGMENT = 2

    pk = models.CompositePrimaryKey("slot_id", "cut", "time", "value")
    cut = models.SmallIntegerField(choices=Cut.choices)
    value = models.SmallIntegerField()
