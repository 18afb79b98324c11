from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from experiments.ingest.purge import purge
from experiments.slots.removal import remove_site
from newsroom import commands
from newsroom.actions.base import OPERATOR
from newsroom.actions.consequences import Unconfirmed, reviewing


class Command(commands.Command):
    help = "Remove a site, with its history, its readers' data and its own accounts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--site", required=True, help="The site's name.")
        parser.add_argument("--yes", action="store_true", help="Without it, only say what goes.")

    def handle(self, *args: Any, **options: Any) -> None:
        if not options["site"]:
            raise CommandError("Name the site with --site.")
        site = commands.find_site(options["site"])
        try:
            with reviewing(None if options["yes"] else ""):
                remove_site(OPERATOR, site)
        except Unconfirmed as asked:
            lines = ["Nothing has changed yet. With --yes:", *asked.consequences]
            raise CommandError("\n- ".join(lines)) from None
        self.stderr.write("The site is gone. Deleting its history…", str)
        purge()
        self.report({"removed": site.name}, f"Removed {site}.")
