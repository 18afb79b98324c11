"""Writing one site's SiteKnowledge for the node's workers."""

import pickle
from collections.abc import Mapping

from experiments.core.count_batch import BatchBody
from experiments.learning.reads_copy import ReadsCopy
from experiments.learning.site_learner import SiteLearner
from experiments.learning.text_index import TextIndex
from experiments.serving import snapshot_files
from experiments.serving.knowledge import file_of

TABLES_SECONDS, QUIET_SECONDS = 3, 60  # without visits, a surge still has to fade


class SiteFiles:
    def __init__(self, site: int) -> None:
        self._site = site
        self.reads, self.texts = ReadsCopy(site), TextIndex(site)
        self._written_at, self._visits = 0.0, 0

    def write_tables(self, learner: SiteLearner, now: float, force: bool) -> None:
        pause = QUIET_SECONDS if learner.visits == self._visits else 0 if force else TABLES_SECONDS
        if abs(now - self._written_at) >= pause:
            self._written_at, self._visits = now, learner.visits
            tables = pickle.dumps(learner.model.tables(now), pickle.HIGHEST_PROTOCOL)
            snapshot_files.replace(file_of("tables", self._site), tables)


def note_reads(sites: Mapping[int, SiteFiles], body: BatchBody) -> None:
    """Take in whose reads a count batch has changed."""
    for view in body.reader_views:
        if view.read and view.site in sites:
            sites[view.site].reads.changed.add(view.reader)
    if body.new_history in sites:
        sites[body.new_history].reads.stale = True
    for files in sites.values() if body.erased_reader else ():
        files.reads.erase(body.erased_reader)
