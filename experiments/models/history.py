from django.db import models

from newsroom import limits


class Reading(models.Model):
    """A consenting reader read an article, most recently at `time` (Unix seconds)."""

    pk = models.CompositePrimaryKey("site_id", "reader", "article")
    site_id = models.IntegerField()
    reader = models.BigIntegerField()
    article = models.CharField(max_length=limits.ID_LENGTH)
    time = models.BigIntegerField()

    def __str__(self) -> str:
        return self.article
