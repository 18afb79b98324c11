"""Every feature's Celery tasks, and when beat starts them. All are safe to run twice or late.

A task's name is fixed in its decorator, because queued messages outlive an upgrade.
"""

from celery.schedules import crontab

import experiments.whatif.tasks  # noqa: F401  (registers its task, which has no schedule)
from experiments.abtests.tasks import expire_reader_totals, judge_experiments
from experiments.analytics.tasks import check_due_addresses
from experiments.headlines.tasks import ROUND_SECONDS, advance_headline_tests
from experiments.ingest.tasks import expire, follow_id_changes, purge_removed
from experiments.insights.tasks import find_insights
from experiments.learning.tasks import recompute_greedy
from experiments.privacy.tasks import SCRUB_SECONDS, scrub
from experiments.runtime.tasks import quick_heartbeat, slow_heartbeat
from experiments.segments.tasks import expire_and_recluster, train_due
from experiments.texts.tasks import EMBED_SECONDS, embed_articles

SCHEDULE = {
    recompute_greedy.name: crontab(minute="*/10"),
    expire.name: crontab(minute="3-59/10"),
    purge_removed.name: 60,
    follow_id_changes.name: 5,
    embed_articles.name: EMBED_SECONDS,
    check_due_addresses.name: 5,
    advance_headline_tests.name: ROUND_SECONDS,
    judge_experiments.name: crontab(minute="6-59/10"),
    expire_reader_totals.name: crontab(minute=37, hour=3),
    scrub.name: SCRUB_SECONDS,
    quick_heartbeat.name: 10,
    slow_heartbeat.name: 60,
    train_due.name: 60,
    expire_and_recluster.name: crontab(hour=2, minute=20),
    find_insights.name: crontab(minute=40),  # hourly, since newsrooms' days end at all hours
}
