import time
from typing import Any

from django.utils import timezone

from experiments.models import Study
from newsroom.celery import app


class Cancelled(Exception):
    pass


@app.task(name="experiments.tasks.studies.run_study", slow=True)
def run_study(pk: int) -> None:
    # Web workers import this module to queue the task, and must not pay for Arrow.
    from experiments.engine.replay.log import UnusableLog
    from experiments.engine.simulation.scenario import ScenarioError
    from experiments.whatif.answers import answer

    def update(expected: str = Study.Status.RUNNING, **fields: Any) -> int:
        study = Study.objects.filter(pk=pk, status=expected)
        return study.update(updated_at=timezone.now(), **fields)

    if not update(Study.Status.WAITING, status=Study.Status.RUNNING):
        return  # cancelled, or delivered twice
    reported = 0.0

    def progress(share: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > 0.5:
            reported = time.monotonic()
            if not update(progress=share):
                raise Cancelled

    try:
        result = answer(Study.objects.get(pk=pk), progress)
        update(status=Study.Status.DONE, progress=1, result=result)
    except Cancelled:
        pass
    except (UnusableLog, ScenarioError) as refusal:
        update(status=Study.Status.REFUSED, message=str(refusal))
    except Exception:
        update(status=Study.Status.FAILED, message="Something went wrong. The server's log has it.")
        raise
