"""What the management commands share."""

import json
from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Q

from newsroom.models import Site


def require_setup() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise CommandError("The database is not set up or not up to date. Run `abovefold setup`.")


def find_site(name: str | None) -> Site:
    require_setup()
    sites = list(Site.objects.filter(Q(name=name) | Q(slug=name)) if name else Site.objects.all())
    if len(sites) == 1:
        return sites[0]
    known = ", ".join(Site.objects.values_list("name", flat=True))
    if not known:
        raise CommandError("There is no site yet. Run `abovefold setup --site NAME --origin URL`.")
    problem = f"There is no site {name!r}" if name and not sites else "Name a site with --site"
    raise CommandError(f"{problem}. The sites are: {known}.")


class Command(BaseCommand):
    """A command with `--json`, and `--site` where it has `uses_site`."""

    requires_system_checks: Any = []
    uses_site = False

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> Any:
        parser: ArgumentParser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="Print one JSON value.")
        if self.uses_site:
            parser.add_argument("--site", help="May be left out where there is one site.")
        return parser

    def execute(self, *args: Any, **options: Any) -> Any:
        self.as_json = options.get("json", False)
        try:
            return super().execute(*args, **options)
        except ValidationError as error:
            if hasattr(error, "error_dict"):
                lines = [f"{name}: {' '.join(texts)}" for name, texts in error.message_dict.items()]
                raise CommandError(" ".join(lines)) from None
            raise CommandError(" ".join(error.messages)) from None

    def report(self, value: Any, text: str) -> None:
        self.stdout.write(json.dumps(value, allow_nan=False) if self.as_json else text)
