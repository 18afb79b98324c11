from django.db import models
from django.utils import timezone


class Tag(models.Model):
    name = models.CharField(max_length=500)


class Story(models.Model):
    title = models.CharField(max_length=200)
    draft = models.BooleanField(default=False)
    published_at = models.DateTimeField(default=timezone.now)
    tags = models.ManyToManyField(Tag)

    def get_absolute_url(self):
        return f"/stories/{self.pk}/"
