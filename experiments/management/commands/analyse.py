from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from experiments.abtests.count_files import read_counts
from experiments.engine.stats.period_counts import CONTROL, Look, analyse
from experiments.engine.stats.verdict import MARGIN, judge, kind_of
from newsroom.commands import Command as BaseCommand
from newsroom.tables import TableError, add_table_options, table_options


class Command(BaseCommand):
    help = "Analyse A/B tests that were randomised by page view. Needs no setup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="CSV: experiment, period, bucket, views, clicks.")
        parser.add_argument(
            "--margin",
            type=float,
            default=MARGIN,
            help=f"The smallest lift that matters, for the verdict (default {MARGIN}).",
        )
        add_table_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        margin = options["margin"]
        if not 0 < margin < 1:
            raise CommandError("--margin must be between 0 and 1: 0.05 is 5%.")
        try:
            experiments = read_counts(options["file"], self.stderr.write, **table_options(options))
        except TableError as error:
            raise CommandError(str(error)) from None
        if alone := [
            f"period {period!r} of {name!r}"
            for name, periods in experiments.items()
            for period, counts in periods.items()
            if CONTROL not in counts
        ]:
            more = f" and {len(alone) - 1} more" if alone[1:] else ""
            self.stderr.write(f"Nothing to compare with in {alone[0]}{more}: no row for {CONTROL}.")
        looks = list(analyse(experiments))
        if self.as_json:
            self.report([_entry(look, margin) for look in looks], "")
            return
        for look in {(look.experiment, look.bucket): look for look in looks}.values():
            verdict = judge(look.lift, bucket=look.bucket, control=CONTROL, margin=margin)
            self.stdout.write(f"{look.experiment}, after period {look.period}: {verdict.text}")


def _entry(look: Look, margin: float) -> dict[str, str | float | None]:
    lift = look.lift
    return {
        "experiment": look.experiment,
        "bucket": look.bucket,
        "period": look.period,
        "lift": lift.estimate,
        "low": None if lift.high is None else lift.low,
        "high": lift.high,
        "verdict": kind_of(lift, margin),
    }
