from django.db import models


class Erasure(models.Model):
    """A reader was erased at `time`. Kept only until no token from before then can come back."""

    reader = models.BigIntegerField(primary_key=True)  # a digest of their hash
    time = models.BigIntegerField()

    def __str__(self) -> str:
        return f"An erasure at {self.time}"
