from experiments.insights.cards import score_recent_days
from newsroom.celery import app
from newsroom.models import Site


@app.task(name="experiments.tasks.segments.find_insights", slow=True, expires=3600)
def find_insights() -> None:
    for site in Site.objects.all():
        score_recent_days(site)
