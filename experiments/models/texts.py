"""Articles' text vectors. They are in the database because nodes share no disk."""

from django.db import models

from newsroom.models import Site


class TextFit(models.Model):
    """One fit of the text model. It is a draft until every article has its vector."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    live = models.BooleanField(default=False)
    wanted = models.TextField(blank=True)  # ABOVEFOLD_TEXT_MODEL at the time
    problem = models.TextField(blank=True)  # why the built-in model stands in for that
    model = models.BinaryField(default=b"")
    time = models.BigIntegerField()  # of a draft's last progress; then of the last try of `wanted`
    # Articles up to this revision, and this key within it, have their vectors.
    revision = models.BigIntegerField(default=-1)
    article = models.BigIntegerField(default=0)
    added = models.BigIntegerField(default=0)  # vectors since it went live

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "live"], name="one_text_fit")]

    def __str__(self) -> str:
        return f"Text fit {self.pk}"


class TextVectors(models.Model):
    """Some articles' vectors. Of two for one article, that in the later row counts."""

    fit = models.ForeignKey(TextFit, models.CASCADE, related_name="vectors")
    articles = models.TextField()  # JSON: a list of ids, and one of sections
    vectors = models.BinaryField()

    def __str__(self) -> str:
        return f"Text vectors {self.pk}"
