"""What the replay, tune and export_log commands share."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import CommandError
from rich.console import Console
from rich.progress import Progress

from experiments.engine.replay.log import UnusableLog
from experiments.engine.simulation.scenario import ScenarioError
from newsroom.commands import Command, find_site
from newsroom.models import Slot
from newsroom.tables import TableError


def within(kind: type, low: float, high: float) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if low <= (value := kind(text)) <= high:
                return value
        except ValueError:
            pass
        whole = "whole " if kind is int else ""
        raise ArgumentTypeError(f"must be a {whole}number from {low:,} to {high:,}, not {text!r}")

    return parse


class LogCommand(Command):
    uses_site = True
    default_days = 7

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--slot", help="May be left out where there is one slot.")
        parser.add_argument(
            "--days",
            type=within(float, 0.001, 3650),
            help=f"How far back to read the site's own log (default: {self.default_days}).",
        )

    def execute(self, *args: Any, **options: Any) -> Any:
        if options.get("file") and options["days"]:
            raise CommandError("--days is for the site's own log. A file is read whole.")
        options["days"] = options["days"] or self.default_days
        try:
            return super().execute(*args, **options)
        except (UnusableLog, TableError, ScenarioError) as error:
            raise CommandError(str(error)) from None

    def slots(self, options: dict[str, Any]) -> list[Slot]:
        """The slot that was named, or all the site's."""
        slots = list(Slot.objects.filter(site=find_site(options["site"])))
        named = [slot for slot in slots if options["slot"] in (None, slot.name)]
        if not slots:
            raise CommandError("The site has no slots yet, and so no log.")
        if not named:
            known = ", ".join(slot.name for slot in slots)
            raise CommandError(f"There is no slot {options['slot']!r}. The slots are: {known}.")
        return named

    def slot(self, options: dict[str, Any]) -> Slot:
        slots = self.slots(options)
        if len(slots) > 1:
            raise CommandError(f"Choose a slot with --slot: {', '.join(s.name for s in slots)}.")
        return slots[0]

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[float], object]]:
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task(label, total=1)
            yield lambda share: bar.update(task, completed=share)
