"""Which segmentations are due, and running each once however many workers ask."""

import logging
from datetime import datetime, timedelta

from django.utils import timezone

from experiments.engine.segmentation.training_config import TooLittleData
from experiments.models import ReaderAttributes, Reading, Segmentation
from experiments.segments.attributes import apply_rules
from experiments.segments.naming import keys_in_use
from newsroom.models import Site

logger = logging.getLogger(__name__)

NO_READERS = (
    "There is no reading history yet. It grows when your pages pass on the ids of readers who "
    "consent, or you can import one with “abovefold import_history”."
)
NIGHT_HOUR = 3  # in the newsroom's time
RETRY = timedelta(hours=1)
RULE_READERS_PER_SECOND = 2_000  # paces rebuilds to a small part of a worker's time


def last_night(site: Site) -> datetime:
    now = timezone.now().astimezone(site.zone)
    night = now.replace(hour=NIGHT_HOUR, minute=0, second=0, microsecond=0)
    return night if night <= now else night - timedelta(days=1)


def is_due(segmentation: Segmentation) -> bool:
    tried = segmentation.tried_at
    if tried is None:
        return True
    age = timezone.now() - tried
    if segmentation.is_running():
        return False
    if segmentation.kind == "rules":
        version = segmentation.versions.exclude(published_at=None).defer("report").first()
        pause = version.readers / RULE_READERS_PER_SECOND if version else 0
        # A little earlier: an attribute is timed before its transaction ends.
        fresh = ReaderAttributes.objects.filter(
            site_id=segmentation.site_id, time__gt=tried.timestamp() - 5
        )
        if age.total_seconds() > pause and fresh.exists():
            return True
    killed = segmentation.versions.filter(published_at=None, started_at__gte=tried).exists()
    failed = killed or bool(segmentation.problem)
    return segmentation.daily and (
        tried < last_night(segmentation.site) or (failed and age > RETRY)
    )


def train_due() -> None:
    for site in Site.objects.all():
        known = set(Segmentation.objects.filter(site=site).values_list("key", flat=True))
        for key in keys_in_use(site) - known:
            if key.partition(":")[0] in ("general", "hot", "section"):
                Segmentation.objects.get_or_create(site=site, key=key)
    for segmentation in Segmentation.objects.select_related("site"):
        unclaimed = Segmentation.objects.filter(pk=segmentation.pk, tried_at=segmentation.tried_at)
        if is_due(segmentation) and unclaimed.update(tried_at=timezone.now()):
            _train(segmentation)


def _train(segmentation: Segmentation) -> None:
    try:
        segmentation.refresh_from_db()
        if segmentation.kind == "rules":
            apply_rules(segmentation)
        elif not Reading.objects.filter(site_id=segmentation.site_id).exists():
            # Spares a site that has no consenting readers the libraries' memory.
            Segmentation.objects.filter(pk=segmentation.pk).update(problem=NO_READERS)
        else:
            from experiments.segments.training import train_interests

            train_interests(segmentation)
    except TooLittleData:
        pass  # the Audience page says so
    except Exception:  # one site's failure must not cost the others their segments
        logger.exception("Cannot train the segments %r of %s", segmentation.key, segmentation.site)
