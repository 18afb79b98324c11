from django.db import models
from wagtail.models import Page


class HomePage(Page):
    def get_context(self, request):
        articles = ArticlePage.objects.live().public().order_by("-first_published_at")
        return {**super().get_context(request), "articles": articles}


class SectionPage(Page):
    pass


class ArticlePage(Page):
    template = "base.html"
    image = models.ForeignKey("wagtailimages.Image", models.SET_NULL, null=True, blank=True)
