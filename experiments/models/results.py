"""The running sums behind experiments' results. `engine.stats.sufficient_stats` explains them."""

from base64 import b64decode

from django.db import models

from experiments.engine.stats.moments import StoredSums
from experiments.engine.stats.sufficient_stats import SumsKey

PHASES_ANALYSED = 60  # the latest; the sums across phases grow with the square of their number


class ResultSums(models.Model):
    """Holds nothing about any one reader, so it outlives erasure and the raw events."""

    pk = models.CompositePrimaryKey("phase_id", "cut", "value", "bucket_id")
    phase_id = models.IntegerField()
    cut = models.SmallIntegerField()
    value = models.IntegerField()  # the segment, the device, or the ordinal of the newsroom's day
    bucket_id = models.IntegerField()
    numbers = models.TextField()  # StoredSums, in base 64

    def __str__(self) -> str:
        return f"Sums of bucket {self.bucket_id} in phase {self.phase_id}"

    @staticmethod
    def blocks(rows: "models.QuerySet[ResultSums]") -> dict[SumsKey, StoredSums]:
        found = rows.values_list("cut", "value", "phase_id", "bucket_id", "numbers")
        return {SumsKey(*key): StoredSums.parse(b64decode(numbers)) for *key, numbers in found}


class ReaderTotals(models.Model):
    pk = models.CompositePrimaryKey("reader", "slot_id")
    reader = models.BigIntegerField()
    slot_id = models.IntegerField()
    # JSON rows: phase, bucket, segment, device, page views, reward, whole-page clicks.
    cells = models.TextField()
    last_seen = models.BigIntegerField()

    def __str__(self) -> str:
        return f"A reader's totals in slot {self.slot_id}"
