import time

from experiments.events.bulk import exclusive, upsert
from experiments.events.lessons import forget_reader
from experiments.models.erasures import Erasure
from experiments.reports import trial_readers
from experiments.reports.readers import picks_of
from experiments.segments import readers as segments
from newsroom.actions.base import Actor, changing, record
from newsroom.models import Role, Site


def erase_reader(actor: Actor, site: Site, reader_id: str) -> None:
    """Forget a reader. Their views and clicks stay in the totals, as an anonymous reader's."""
    reader = site.reader_hash(reader_id)
    with changing(actor, site, Role.ADMIN), exclusive():
        upsert(Erasure, ["reader"], [(reader, int(time.time()))], greatest=["time"])
        picks_of(site, reader).update(reader=0)
        segments.erase_reader(site, reader)
        trial_readers.erase_reader(site, reader)
        forget_reader(reader)
        record(actor, site, "erase_reader", "Erased a reader")  # and not which one
