from typing import Any

from django.core.management.base import BaseCommand, CommandError

from abovefold_client.client import BATCH, Client
from abovefold_client.django.conf import get_client
from abovefold_client.django.outbox import deliver
from abovefold_client.django.sources import SOURCES
from abovefold_client.transport import AbovefoldError


class Command(BaseCommand):
    help = "Send every published article to Abovefold, and unpublish there what no longer is."

    def handle(self, *args: Any, **options: Any) -> None:
        if not (client := get_client()):
            raise CommandError("Set URL in the ABOVEFOLD setting.")
        if not SOURCES:
            raise CommandError("No model is registered. Do so in an app's abovefold.py.")
        try:
            faults = self.backfill(client)
        except AbovefoldError as error:
            raise CommandError(f"{error}. It is safe to run this again.") from error
        for article, fault in faults.items():
            self.stderr.write(f"{article}: {fault}")
        if faults:
            raise CommandError(f"Articles that did not arrive whole: {len(faults)}.")

    def backfill(self, client: Client) -> dict[str, object]:
        known = [article.id for article in client.articles() if article.status != "unpublished"]
        faults: dict[str, object] = {}
        for model, source in SOURCES.items():
            published = dict.fromkeys(source.published().values_list("pk", flat=True))
            gone = [pk for pk in map(source.pk, known) if pk is not None and pk not in published]
            pks = [*gone, *published]
            for start in range(0, len(pks), BATCH):
                faults |= deliver(client, source, pks[start : start + BATCH])
            self.stdout.write(
                f"{model._meta.label}: {len(published)} published, {len(gone)} unpublished"
            )
        return faults
