from django.db import models


class Erasure(models.Model):
    """A reader was erased at `time`. Kept only until no token from before then can come back."""

    reader = models.BigIntegerField(primary_key=True)  # a digest of their hash
    time = models.BigIntegerField()

    def __str__(self) -> str:
        return f"An erasure at {self.time}"


class RemovedSlot(models.Model):
    """A slot whose history is still being deleted."""

    id = models.IntegerField(primary_key=True)

    def __str__(self) -> str:
        return f"Removed slot {self.pk}"
