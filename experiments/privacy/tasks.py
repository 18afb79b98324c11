from experiments.privacy import scrubbing
from newsroom.celery import app

SCRUB_SECONDS = 30


@app.task(name="experiments.privacy.scrub", expires=SCRUB_SECONDS)
def scrub() -> None:
    scrubbing.scrub()
