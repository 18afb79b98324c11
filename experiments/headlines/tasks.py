from django.db.models import Q
from django.utils import timezone

from experiments.headlines.actions import advance
from experiments.headlines.head_starts import give_head_starts
from experiments.models import HeadlineTest
from experiments.models.headlines import KEEP_WINNER
from newsroom.celery import app

ROUND_SECONDS = 10


@app.task(name="experiments.tasks.experiments.advance_headline_tests", expires=3 * ROUND_SECONDS)
def advance_headline_tests() -> None:
    due = (
        Q(ended_at=None) | Q(ended_at__lt=timezone.now() - KEEP_WINNER) | ~HeadlineTest.UNCORRECTED
    )
    for test in HeadlineTest.objects.filter(due, serving=True).select_related("article__site"):
        advance(test)
    give_head_starts()
