"""One site's model of its visits on one node, and its checkpoint."""

import logging
import zlib
from contextlib import suppress

import orjson
from django.db import IntegrityError, transaction

from experiments.engine.relevance.site_model import SiteModel, Visit
from experiments.learning.learner import as_json, latest_batch
from experiments.models import SiteCheckpoint

log = logging.getLogger(__name__)


class SiteLearner:
    def __init__(self, site: int) -> None:
        self.site = site
        self.model = SiteModel()
        self.batch = latest_batch()  # the last one that it has learned
        self.unsaved = False
        self.saved_at = 0.0
        self.visits = 0  # since it started
        if saved := SiteCheckpoint.objects.filter(site_id=site).first():
            try:
                self.model.restore(orjson.loads(zlib.decompress(saved.state)))
                self.batch = saved.batch
            except Exception:
                log.exception("Site %s has an unreadable checkpoint", site)
                self.model = SiteModel()

    def observe(self, visits: list[Visit], now: float) -> None:
        self.model.observe(visits, now)
        self.unsaved, self.visits = True, self.visits + len(visits)

    def save(self, now: float) -> None:
        self.saved_at = now
        state = zlib.compress(as_json(self.model.state()), 1)
        # The site has just been removed, or another node saved.
        with suppress(IntegrityError), transaction.atomic():
            SiteCheckpoint(site_id=self.site, batch=self.batch, state=state).save()
            self.unsaved = False
