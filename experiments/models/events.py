"""The raw record, and the drain's own state. Times are Unix seconds."""

from django.db import models

from newsroom import limits


class Pick(models.Model):
    """One slot on one page view, with every event that arrived for it.

    Events only set bits and raise maxima, so a repeat changes nothing. `core.pick_state`
    reads and merges the columns. On PostgreSQL the table is partitioned by day.
    """

    pk = models.CompositePrimaryKey("time", "page", "slot_id")
    time = models.BigIntegerField()
    page = models.BigIntegerField()
    slot_id = models.IntegerField()
    reader = models.BigIntegerField(default=0)
    served = models.TextField()  # from the token; empty while only a reading time has arrived
    seen = models.IntegerField()  # bit 0: the page; bit n: position n
    clicked = models.IntegerField()
    muted = models.IntegerField()  # as `seen`: what was past its client's allowance
    extra = models.TextField()  # seconds read by position, and clicks outside the slots
    client = models.SmallIntegerField()  # 8 bits that differ when a cache shares the token

    class Meta:
        indexes = [
            models.Index(fields=["reader"], condition=~models.Q(reader=0), name="pick_reader")
        ]

    def __str__(self) -> str:
        return f"Pick {self.page} in slot {self.slot_id}"


class CandidateSet(models.Model):
    """The articles that picks chose from. Tokens carry only the digest."""

    pk = models.CompositePrimaryKey("slot_id", "digest")
    slot_id = models.IntegerField()
    digest = models.BigIntegerField()
    articles = models.TextField()  # a JSON list of ids, in the editors' order
    offered = models.BooleanField()  # named by the caller, not the slot's own pool
    # As JSON, all that the caller named, if the slot left some out or they are a template's.
    cards = models.TextField(db_default="")
    shapes = models.TextField(db_default="")  # of the cards, unless all can trade places
    first_used = models.BigIntegerField(db_default=0)
    last_used = models.BigIntegerField()  # to within a minute

    class Meta:
        indexes = [models.Index(fields=["slot_id", "last_used"])]

    def __str__(self) -> str:
        return self.articles


class UnknownId(models.Model):
    """An id that pages offer but the catalogue lacks. These are capped, and expire."""

    pk = models.CompositePrimaryKey("site_id", "cms_id")
    site_id = models.IntegerField()
    cms_id = models.CharField(max_length=limits.ID_LENGTH)
    last_seen = models.BigIntegerField()

    def __str__(self) -> str:
        return self.cms_id


class HealthCount(models.Model):
    """Health counts per minute. `experiments.core.counters` lists the names."""

    pk = models.CompositePrimaryKey("site_id", "time", "name", "detail")
    site_id = models.IntegerField()  # 0 where the key was not recognised
    time = models.BigIntegerField()
    name = models.CharField(max_length=32)
    detail = models.CharField(max_length=limits.LABEL_LENGTH)
    count = models.BigIntegerField()

    class Meta:
        db_table = "experiments_tally"  # backups name the table

    def __str__(self) -> str:
        return f"{self.name} {self.detail}: {self.count}"


class SpoolCursor(models.Model):
    """How far a spool file is drained, committed together with its events."""

    name = models.CharField(max_length=64, primary_key=True)
    offset = models.BigIntegerField()

    def __str__(self) -> str:
        return self.name


class Heartbeat(models.Model):
    """When a background job last did its work: "drain:NODE", "greedy"."""

    name = models.CharField(max_length=limits.LABEL_LENGTH, primary_key=True)
    time = models.FloatField()
    backlog = models.BigIntegerField(default=0)  # a drain's bytes still to read

    def __str__(self) -> str:
        return self.name
